"""A model's words. They are numbered in the order of their hashes, which spreads the ids evenly."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa

from lmstore.errors import LmstoreError
from lmstore.models.searching import buckets_of, search, skips_of
from lmstore.runtime.arrays import Flags, Ints, Keys, from_strings, offsets_of
from lmstore.schema import END, MARKERS, START, UNKNOWN

_ALL_BITS = 2**64 - 1
_FIRST_BYTES = np.array([2 ** (8 * count) - 1 for count in range(9)], np.uint64)
_PADDING = bytes(8)


@dataclass(frozen=True, eq=False)
class Lexicon:
    """Words by id, and ids by word. As in KenLM, a word is known by its 64-bit hash."""

    words: pa.StringArray
    hashes: Keys
    skips: Ints

    @classmethod
    def of(cls, words: pa.StringArray) -> tuple[Self, Ints]:
        """The lexicon of these words and the markers, and the id of each word given."""
        words = pa.concat_arrays([words, pa.array(MARKERS)])
        hashes = hash_strings(words)
        order = np.argsort(hashes)
        is_new = np.r_[True, np.diff(hashes.take(order)) != 0]
        ids = np.empty(len(words), np.int32)
        ids[order] = np.cumsum(is_new) - 1
        hashes, distinct = hashes.take(order[is_new]), words.take(order[is_new])
        repeats = order[~is_new]
        if not words.take(repeats).equals(distinct.take(ids[repeats])):
            raise LmstoreError("two words have the same hash, so no model can hold both: drop one")
        skips = skips_of(buckets_of(_top_bits(hashes), len(hashes)))
        return cls(distinct, hashes, skips), ids[: -len(MARKERS)]

    def __len__(self) -> int:
        return len(self.hashes)

    @cached_property
    def unknown(self) -> int:
        return self.id_of(MARKERS[UNKNOWN])

    @cached_property
    def start(self) -> int:
        return self.id_of(MARKERS[START])

    @cached_property
    def end(self) -> int:
        return self.id_of(MARKERS[END])

    def id_of(self, word: str) -> int:
        """One word's id, or that of <unk>. For a few words this is quicker than `ids_of`."""
        text, hashes = word.encode(errors="surrogatepass"), self._hash_view
        hashed = 0
        for place in range(0, len(text), 8):
            hashed += _mixed(int.from_bytes(text[place : place + 8], "little"), len(text) - place)
        hashed &= _ALL_BITS
        found = bisect_left(hashes, hashed)
        return found if found < len(hashes) and hashes[found] == hashed else self.unknown

    def ids_of(self, words: pa.StringArray) -> Ints:
        """Each word's id, or that of <unk>."""
        return self.ids_of_hashes(hash_strings(words))

    def ids_of_hashes(self, hashes: Keys) -> Ints:
        ids, found = self.find(hashes)
        ids[~found] = self.unknown
        return ids

    def find(self, hashes: Keys) -> tuple[Ints, Flags]:
        """The id of each hash, which means nothing unless it is found, and whether it is."""
        buckets = buckets_of(_top_bits(hashes), len(self))
        return search(self.hashes, self.skips, hashes, buckets, np.full(len(hashes), len(self)))

    @cached_property
    def _hash_view(self) -> memoryview:
        return self.hashes.data


@dataclass(frozen=True)
class Spans:
    """Pieces of one text, in order, which are not copied out of it."""

    text: np.ndarray
    starts: Ints
    stops: Ints

    @classmethod
    def between(cls, text: np.ndarray, separators: bytes) -> Self:
        """The piece before each separator, even if it is empty. None is above the space."""
        stops = np.flatnonzero(text <= ord(" "))
        table = np.zeros(256, bool)
        table[list(separators)] = True
        if not (separates := table.take(text.take(stops))).all():
            stops = stops[separates]
        starts = np.zeros_like(stops)
        np.add(stops[:-1], 1, out=starts[1:])
        return cls(text, starts, stops)

    def __getitem__(self, chosen: Ints | Flags) -> "Spans":
        return Spans(self.text, self.starts[chosen], self.stops[chosen])

    def strings(self) -> pa.StringArray:
        bounds = np.zeros(2 * len(self.starts) + 1, np.int32)
        bounds[1::2], bounds[2::2] = self.starts, self.stops
        with_gaps = pa.StringArray.from_buffers(
            len(bounds) - 1, pa.py_buffer(bounds), pa.py_buffer(self.text)
        )
        return with_gaps.take(np.arange(1, len(with_gaps), 2))

    def hashes(self) -> Keys:
        """The sum of a hash for each 8 bytes. This is part of the format of a .lm file."""
        padded = b"".join([self.text.data, _PADDING])
        blocks = np.ndarray(len(self.text) + 1, "<u8", padded, strides=(1,))

        def hashed(starts: Ints, remaining: Ints) -> Keys:
            block = blocks[starts]
            block &= _FIRST_BYTES.take(remaining, mode="clip")
            return _mixed(block, remaining.view(np.uint64))

        lengths = np.subtract(self.stops, self.starts, dtype=np.int64)
        hashes = hashed(self.starts, lengths)
        if len(long := np.flatnonzero(lengths > 8)):
            further = (lengths.take(long) - 1) >> 3
            offsets, owners = offsets_of(further), np.repeat(long, further)
            places = 8 * (np.arange(1, offsets[-1] + 1) - np.repeat(offsets[:-1], further))
            rest = hashed(self.starts.take(owners) + places, lengths.take(owners) - places)
            np.add.at(hashes, owners, rest)
        return hashes


def hash_strings(words: pa.StringArray) -> Keys:
    text, offsets = from_strings(words)
    return Spans(text, offsets[:-1], offsets[1:]).hashes()


def _mixed(block: Any, remaining: Any) -> Any:
    """For integers and arrays alike. An array is changed in place."""
    block += remaining * 0x9E3779B97F4A7C15
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        block *= multiplier
        block &= _ALL_BITS
        block ^= block >> 32
    return block


def _top_bits(hashes: Keys) -> Ints:
    return (hashes >> 32).view(np.int64)
