"""Where sentences start. Each rule looks at a few tokens around a mark, at all marks at once."""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmstore.runtime.arrays import Flags, Ints, flags
from lmstore.text.language import Language
from lmstore.text.stream import Stream, places_where
from lmstore.text.words import is_unspaced

_FULL_STOPS = "。｡！？।॥۔؟։።፧။។"
"""These end a sentence whatever follows: their scripts have no capitals, or no spaces."""
_CLOSERS = r"""^(["'\p{Pe}\p{Pf}\p{Pi}*]|_+|\[[0-9]+\])$"""
_OPENERS = r"""^(["'\p{Ps}\p{Pi}\p{Pf}\p{Pd}¿¡*]|-+|_+)$"""
_CONTINUERS = r"^[,;:，、；：،؛%\p{Pe}]$"
_ASIDE_OPENERS, _ASIDE_CLOSERS = "(（「『《", ")）」』》"
_BULLETS = "-*•–‣◦"
_MOST_MARKS = 4
"""How many quotes and brackets may close a sentence, or open one."""
_LONGEST_ASIDE = 40


class _Text:
    """Paragraphs of tokens, with one blank token past the end so that looking around is safe."""

    def __init__(self, paragraphs: Stream) -> None:
        spaced = pa.concat_arrays([paragraphs.types, pa.array([" "])])
        self.types = pc.ascii_rtrim(spaced, " ")
        self.spaced = flags(pc.ends_with(spaced, " "))
        self.ids = np.append(paragraphs.ids, np.int32(len(paragraphs.types)))
        self.paragraph_starts = paragraphs.offsets
        self.opens_paragraph = np.zeros(len(self.ids), bool)
        self.opens_paragraph[paragraphs.offsets] = True

    def find(self, true_of_types: pa.BooleanArray) -> Ints:
        return places_where(flags(true_of_types), self.ids)

    def paragraph_of(self, places: Ints) -> Ints:
        return np.searchsorted(self.paragraph_starts, places, "right") - 1


class _Tokens:
    """The tokens at some places. A test runs once for each different type among them."""

    def __init__(self, text: _Text, places: Ints) -> None:
        ids = text.ids.take(places, mode="clip")
        present = np.zeros(len(text.types), bool)
        present[ids] = True
        self._types = text.types.filter(present)
        self._index = (np.cumsum(present) - 1).take(ids)
        self.spaced: Flags = text.spaced.take(ids)
        self.opens_paragraph: Flags = text.opens_paragraph.take(places, mode="clip")

    def match(self, pattern: str) -> Flags:
        return flags(pc.match_substring_regex(self._types, pattern)).take(self._index)

    @property
    def unspaced(self) -> Flags:
        return is_unspaced(self._types).take(self._index)

    @property
    def lengths(self) -> Ints:
        return pc.utf8_length(self._types).to_numpy().take(self._index)

    def among(self, words: Iterable[str], ending: str = "") -> Flags:
        listed = pa.array([word + ending for word in words], pa.string())
        return flags(pc.is_in(self._types, listed)).take(self._index)


def sentence_starts(paragraphs: Stream, line_starts: Ints, language: Language) -> Ints:
    """The tokens, in order, that start a sentence inside a paragraph."""
    text = _Text(paragraphs)
    own = "".join(map(re.escape, language.terminators))
    marks = text.find(
        pc.match_substring_regex(text.types, rf"\.$|^[!?…‼⁇⁈⁉．{_FULL_STOPS}{own}]+$")
    )
    items = _list_items(text, line_starts) if len(line_starts) > 1 else line_starts[:0]
    if not (marks + 1 < len(paragraphs.ids)).any():
        return items

    starts = _past_closers(text, marks + 1)
    # Of several marks in a row, the last one decides.
    decides = np.r_[starts[:-1] != marks[1:], True] & ~text.opens_paragraph[starts]
    marks, starts = marks[decides], starts[decides]
    ends = _ends_sentence(text, marks, starts, language)
    marks, starts = marks[ends], starts[ends]

    # A number that opens a sentence, and has a period, numbers a list item or a heading.
    opens = text.opens_paragraph.copy()
    opens[starts] = opens[items] = True
    numbered = opens[marks - 1]
    numbered[numbered] = _Tokens(text, marks[numbered] - 1).match(
        r"^(\p{Nd}{1,3}(\.\p{Nd}+)*|[IVX]+)$"
    )
    starts = starts[~numbered & ~_inside_aside(text, starts)]
    return np.sort(np.r_[starts, items]) if len(items) else starts


def _past_closers(text: _Text, places: Ints) -> Ints:
    """Quotes and brackets after a mark belong to its sentence."""
    places = places.copy()
    moving = np.arange(len(places))
    for _ in range(_MOST_MARKS):
        token, before = _Tokens(text, places[moving]), _Tokens(text, places[moving] - 1)
        attached = ~before.spaced & token.match(_CLOSERS)
        # After a mark that takes no space, the next sentence's opening quote is attached too.
        attached &= token.spaced | ~token.match(r"\p{Pi}") | before.match(r"[.!?]$")
        set_off = token.spaced & token.match(r"^[»”)\]]$")
        moving = moving[(attached | set_off) & ~token.opens_paragraph]
        if not len(moving):
            break
        places[moving] += 1
    return places


def _past_openers(text: _Text, places: Ints) -> Ints:
    places = places.copy()
    moving = np.arange(len(places))
    for _ in range(_MOST_MARKS):
        moving = moving[_Tokens(text, places[moving]).match(_OPENERS)]
        if not len(moving):
            break
        places[moving] += 1
    return places


def _ends_sentence(text: _Text, marks: Ints, starts: Ints, language: Language) -> Flags:
    firsts = _past_openers(text, starts)
    mark, before = _Tokens(text, marks), _Tokens(text, marks - 1)
    last, following = _Tokens(text, starts - 1), _Tokens(text, starts)
    first, second = _Tokens(text, firsts), _Tokens(text, firsts + 1)
    quoted = (starts > marks + 1) & ~last.match(r"^\[[0-9]")

    lower, upper, digit = first.match(r"^\p{Ll}"), first.match(r"^\p{Lu}"), first.match(r"^\p{Nd}")
    starter = first.among(language.starters) & ~second.among(".")
    # Someone who starts a paragraph in lower case starts sentences so too.
    casual = _Tokens(text, text.paragraph_starts).match(r"^\p{Ll}")[text.paragraph_of(marks)]
    fresh_start = ~lower | (casual & ~quoted)

    period = mark.among(".．")
    ellipsis = mark.match(r"^(\.\.|…)") | (period & before.among(".") & ~mark.opens_paragraph)
    attached = period & ~before.spaced & ~quoted
    shortened = mark.match(r"[^.]\.$") | (
        attached & before.match(r"^\p{L}\p{M}*$") & ~before.match(r"^\p{Lo}")
    )
    if language.ordinal_period:
        shortened |= attached & before.match(r"^(\p{Nd}{1,3}|[IVX]+|\p{Nd}\p{Nd}?\.\p{Nd}\p{Nd}?)$")
    whole_word = before.spaced | (before.lengths >= np.where(before.match(r"^\p{Ll}"), 5, 7))

    ends = np.select(
        [
            mark.match(f"^[{_FULL_STOPS}]"),
            mark.among(language.prefixes, ".") & ~quoted,
            attached & digit & before.among(language.before_numbers),
            shortened,
            ellipsis,
            period,
        ],
        [
            # A quoted cry or question is followed by who said it, and と closes a Japanese quote.
            ~quoted
            | (
                mark.match("^[^！？]")
                & ~following.match("^(と|って)")
                & ~last.among(_ASIDE_CLOSERS)
            ),
            False,
            False,
            starter | (quoted & upper),
            ~lower & ~digit & ~first.among(["I"]),
            fresh_start | (whole_word & ~quoted & (firsts == starts)),
        ],
        fresh_start & ~(quoted & last.among(")]") & ~starter),
    )
    unspaced = following.unspaced & before.unspaced
    apart = last.spaced | mark.match(f"^[{_FULL_STOPS}]") | (unspaced & ~ellipsis & ~quoted)
    return ends & apart & ~following.match(_CONTINUERS) & ~mark.opens_paragraph


def _inside_aside(text: _Text, starts: Ints) -> Flags:
    """Short text in round brackets, or in Japanese quotes, is part of the sentence around it."""
    brackets = text.find(pc.is_in(text.types, pa.array(list(_ASIDE_OPENERS + _ASIDE_CLOSERS))))
    opening = _Tokens(text, brackets).among(_ASIDE_OPENERS)
    pairs = np.flatnonzero(opening[:-1] & ~opening[1:])
    opens, closes = brackets[pairs], brackets[pairs + 1]
    aside = (closes - opens <= _LONGEST_ASIDE) & (
        text.paragraph_of(opens) == text.paragraph_of(closes)
    )
    return np.searchsorted(opens[aside], starts) > np.searchsorted(closes[aside], starts)


def _list_items(text: _Text, line_starts: Ints) -> Ints:
    """Lines that start with a number or a bullet, in a paragraph that has several."""
    first, second = _Tokens(text, line_starts), _Tokens(text, line_starts + 1)
    numbered = first.match(r"^\p{Nd}{1,3}$") & ~first.spaced & second.among(".)") & second.spaced
    items = line_starts[numbered | (first.among(_BULLETS) & first.spaced)]
    paragraphs = text.paragraph_of(items)
    return items[np.bincount(paragraphs)[paragraphs] > 1]
