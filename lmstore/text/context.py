"""What the rules for sentences see: the tokens at many places at once, and those around them."""

from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmstore.runtime.arrays import Flags, Ints, flags
from lmstore.text.language import Language
from lmstore.text.stream import BLOCK, Stream, places_where
from lmstore.text.words import is_unspaced


class Text:
    """Paragraphs of tokens, and the places at which sentences are so far known to start."""

    def __init__(self, paragraphs: Stream, line_starts: Ints, language: Language) -> None:
        self.language = language
        self.ids, self.paragraph_starts = paragraphs.ids, paragraphs.offsets
        self.line_starts = line_starts
        # The last type is the blank that a rule sees when it looks outside its paragraph.
        spaced = pa.concat_arrays([paragraphs.types, pa.array([" "])])
        self.types = pc.ascii_rtrim(spaced, " ")
        self.spaced = flags(pc.ends_with(spaced, " "))
        self.opens_sentence = np.zeros(len(self.ids) + 1, bool)
        self.opens_sentence[self.paragraph_starts] = True

    def matching(self, pattern: str) -> Ints:
        """The places of the tokens that match."""
        return places_where(flags(pc.match_substring_regex(self.types, pattern)), self.ids)

    def among(self, words: Iterable[str]) -> Ints:
        """The places of these words."""
        return places_where(_is_in(self.types, words), self.ids)

    def paragraph_of(self, places: Ints) -> Ints:
        """The number of the paragraph that each place is in."""
        return np.searchsorted(self.paragraph_starts, places.astype(np.int32), "right") - 1

    def apply(self, rule: Callable[["Tokens"], Ints], places: Ints) -> Ints:
        """The places that a rule returns for the tokens at these places."""
        found = [places[:0]]
        for start in range(0, len(places), 2 * BLOCK):
            block = places[start : start + 2 * BLOCK]
            paragraphs = self.paragraph_of(block)
            found.append(rule(Tokens(self, block, paragraphs)).astype(np.int32))
        return np.concatenate(found)


class Tokens:
    """The tokens at some places. A test gives a flag for each, and runs once for each type.

    `tokens[1]` are those that follow, and `tokens[-1]` those that come before.
    """

    def __init__(self, text: Text, places: Ints, paragraphs: Ints) -> None:
        self.text, self.places, self._paragraphs = text, places, paragraphs
        self._neighbours: dict[int, Tokens] = {}

    def __getitem__(self, distance: int) -> "Tokens":
        if distance not in self._neighbours:
            self._neighbours[distance] = self.at(self.places + distance)
        return self._neighbours[distance]

    def __len__(self) -> int:
        return len(self.places)

    def at(self, places: Ints) -> "Tokens":
        """Other tokens of the same paragraphs."""
        return Tokens(self.text, places, self._paragraphs)

    def only(self, kept: Flags | Ints) -> "Tokens":
        """Some of these tokens, chosen by flags or by position."""
        return Tokens(self.text, self.places[kept], self._paragraphs[kept])

    def past(self, passes: Callable[["Tokens"], Flags], most: int) -> "Tokens":
        """For each place, the first token from there on that fails a test."""
        places, moving = self.places.copy(), np.flatnonzero(passes(self))
        for _ in range(most):
            if not len(moving):
                break
            places[moving] += 1
            moving = moving[passes(self.at(places).only(moving))]
        return self.at(places)

    @cached_property
    def paragraph_start(self) -> "Tokens":
        """The first token of each one's paragraph."""
        return self.at(self.text.paragraph_starts.take(self._paragraphs))

    @cached_property
    def blank(self) -> Flags:
        """Whether the place is outside the paragraph."""
        ends = self.text.paragraph_starts.take(self._paragraphs + 1)
        return (self.places < self.paragraph_start.places) | (self.places >= ends)

    @cached_property
    def spaced(self) -> Flags:
        """Whether a space follows."""
        return self.text.spaced.take(self._ids)

    @property
    def opens_sentence(self) -> Flags:
        """Whether a sentence is so far known to start at the token."""
        return self.text.opens_sentence.take(self.places, mode="clip") & ~self.blank

    @property
    def opens_line(self) -> Flags:
        """Whether the token is the first of its line."""
        starts = self.text.line_starts
        return starts.take(np.searchsorted(starts, self.places), mode="clip") == self.places

    @cached_property
    def lower(self) -> Flags:
        """Whether the token starts with a small letter."""
        return self._test(lambda types: flags(pc.utf8_is_lower(_initials(types))))

    @cached_property
    def upper(self) -> Flags:
        """Whether the token starts with a capital."""
        return self._test(lambda types: flags(pc.utf8_is_upper(_initials(types))))

    @cached_property
    def digit(self) -> Flags:
        """Whether the token starts with a digit."""
        return self._test(lambda types: flags(pc.utf8_is_decimal(_initials(types))))

    @cached_property
    def alphanumeric(self) -> Flags:
        """Whether the token starts with a letter or digit."""
        return self._test(lambda types: flags(pc.utf8_is_alnum(_initials(types))))

    @cached_property
    def unspaced(self) -> Flags:
        """Whether the token is in a script that has no spaces between words."""
        return self._test(is_unspaced)

    def match(self, pattern: str) -> Flags:
        """Whether the token holds a match of an RE2 pattern."""
        return self._test(lambda types: flags(pc.match_substring_regex(types, pattern)))

    def among(self, words: Iterable[str]) -> Flags:
        """Whether the token is one of these words, or of a string's characters."""
        return self._test(lambda types: _is_in(types, words))

    def _test(self, test: Callable[[pa.StringArray], Flags]) -> Flags:
        if not len(self):
            return np.zeros(0, bool)
        types, index = self._types
        return test(types).take(index)

    @cached_property
    def _ids(self) -> Ints:
        ids = self.text.ids.take(self.places, mode="clip")
        ids[self.blank] = len(self.text.types) - 1
        return ids

    @cached_property
    def _types(self) -> tuple[pa.StringArray, Ints]:
        encoded = pa.array(self._ids).dictionary_encode()
        return self.text.types.take(encoded.dictionary), encoded.indices.to_numpy().astype(np.intp)


def _initials(types: pa.StringArray) -> pa.StringArray:
    return pc.utf8_slice_codeunits(types, 0, 1)


def _is_in(types: pa.StringArray, words: Iterable[str]) -> Flags:
    return flags(pc.is_in(types, pa.array(list(words), pa.string())))
