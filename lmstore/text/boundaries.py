"""Where sentences start. Each rule looks at a few tokens around a mark, at all marks at once."""

import re
from typing import Any

import numpy as np

from lmstore.runtime.arrays import Flags, Ints
from lmstore.text import unmarked
from lmstore.text.context import Text, Tokens
from lmstore.text.language import Language
from lmstore.text.stream import Stream
from lmstore.text.unmarked import EMOJI, URL

_FULL_STOPS = "。｡！？।॥۔؟։።፧။។"
"""These end a sentence whatever follows: their scripts have no capitals, or no spaces."""
_MARKS = f".．!?…‼⁇⁈⁉{_FULL_STOPS}"
_FOOTNOTE = r"^\[[0-9]+\]$"
_CLOSERS = r"""^(["'\p{Pe}\p{Pf}\p{Pi}*]|_+)$"""
_OPENERS = r"""^(["'\p{Ps}\p{Pi}\p{Pf}\p{Pd}¿¡*]|-+|_+)$"""
_CONTINUERS = r"^[,;:，、；：،؛%\p{Pe}]$"
_PARTICLES = "^(と|って|など|の|を|が|は|に|で|も|や|へ|から|的)"
"""After a quotation or a name that ends in a mark, these go on with the sentence around it."""
_LIKE_PARTICLES = (
    "^(とても|とっても|ところ|とにかく|とりあえず|でも|では|でき|もう|もし|もっと|もちろん"
    "|やはり|やっ|はい|はじめ|がんば|的[确確])"
)
_ASIDES = {"(（": ")）", "「": "」", "『": "』", "《": "》"}
_MOST_MARKS = 4
"""How many quotes and brackets may close a sentence, or open one."""
_LONGEST_ASIDE = 40


def sentence_starts(paragraphs: Stream, line_starts: Ints, language: Language) -> Ints:
    """The tokens, in order, that start a sentence inside a paragraph."""
    text = Text(paragraphs, line_starts, language)
    opens = text.opens_sentence
    opens[unmarked.list_items(text)] = True
    starts = text.apply(_after_marks, text.matching(rf"\.$|{_mark_pattern(language)}"))
    opens[starts] = True
    opens[text.apply(_after_labels, starts)] = False
    opens[unmarked.starts(text)] = True
    starts = np.flatnonzero(opens).astype(np.int32)
    opens[starts[_inside_aside(text, starts)]] = False
    opens[paragraphs.offsets] = False
    return np.flatnonzero(opens).astype(np.int32)


def _mark_pattern(language: Language) -> str:
    return f"^[{_MARKS}{re.escape(''.join(sorted(language.terminators)))}]+$"


def _after_marks(mark: Tokens) -> Ints:
    language = mark.text.language
    # Most marks are a period between an ordinary word and a capital, and need no other rule.
    odd = f"{language.prefix_pattern}|{language.abbreviation_pattern}|{language.clipped_pattern}"
    plain = mark.among(".") & mark.spaced & mark[1].upper & ~mark[-1].match(rf"{odd}|^\.?$")
    plain_starts = mark[1].places[plain]

    mark = mark.only(~plain & ~mark[1].blank & ~mark[-1].blank)
    following = mark[1].past(_closes, _MOST_MARKS)
    # Of several marks in a row, the last one decides.
    decides = ~following.blank & ~following.match(_mark_pattern(language))
    ends = decides & ~following.match(_CONTINUERS) & _ends_sentence(mark, following)
    return np.concatenate([plain_starts, following.places[ends]])


def _closes(token: Tokens) -> Flags:
    """Quotes, brackets, footnote marks and emoji after a mark belong to its sentence."""
    closes = ~token.alphanumeric
    token = token.only(closes)
    attached = ~token[-1].spaced & token.match(_CLOSERS)
    # After a mark that takes no space, the next sentence's opening quote is attached too.
    attached &= token.spaced | ~token.match(r"\p{Pi}") | token[-1].match("[.!?]$")
    set_off = token.spaced & token.among("»”)]")
    closes[closes] = attached | set_off | (token.match(f"{_FOOTNOTE}|{EMOJI}") & ~token.opens_line)
    return closes


def _ends_sentence(mark: Tokens, following: Tokens) -> Flags:
    language = mark.text.language
    before, last = mark[-1], following[-1]
    first = following.past(lambda token: token.match(_OPENERS), _MOST_MARKS)
    quoted = (last.places > mark.places) & ~mark[1].match(f"{_FOOTNOTE}|{EMOJI}")
    bracketed = quoted & last.among(")]）")

    initial = first.match(r"^.$|^N[Oo]$") & first[1].among(".")
    starter = first.among(language.starters) & ~initial
    # Someone who starts a paragraph in lower case starts sentences so too.
    fresh_start = ~first.lower | (mark.paragraph_start.lower & ~quoted) | first.match(URL)
    # A small letter in brackets labels an item.
    fresh_start |= following.among("(") & first.match("^[a-z]$") & first[1].among(")")
    reported = quoted.copy()
    reported[quoted] = _names_speaker(following.only(quoted))

    full_stop = mark.match(f"^[{_FULL_STOPS}]")
    period = mark.among(".．")
    ellipsis = mark.match(r"^(\.\.|…)") | (period & before.among("."))
    attached = period & ~before.spaced & ~quoted
    shortened = mark.match(r"[^.]\.$") | (attached & before.match(language.abbreviation_pattern))
    clipped = attached & before.match(language.clipped_pattern)
    whole_word = before.spaced | (before.match(language.word_pattern) & ~clipped)

    stops = full_stop & ~quoted
    closed = full_stop & quoted
    stops[closed] = _ends_after_quote(mark.only(closed), following.only(closed))

    # Each rule is when it applies, and whether the sentence then ends. The first that applies wins.
    rules: list[tuple[Flags, Any]] = [
        (full_stop, stops),
        (mark.among(_with_periods(language.prefixes)) & ~quoted, False),
        (attached & before.match(language.prefix_pattern), starter & ~first.match("^.$")),
        (attached & first.digit & before.among(language.before_numbers), False),
        (clipped & (first.digit | first.among(_with_periods(language.abbreviations))), False),
        (mark.among(_with_periods(language.finals)), first.upper),
        (shortened, starter | (quoted & first.upper)),
        (ellipsis, (~first.lower & ~first.digit & ~reported) | first.match(URL)),
        (period, (fresh_start & ~(clipped & first.lower)) | (whole_word & ~quoted)),
        # What is left is ! and ?, which books also put inside a sentence.
        (quoted, fresh_start & ~reported & (starter | ~bracketed)),
    ]
    emphatic = mark.match("^[!?]{2}")
    ends = np.select(
        [when for when, _ in rules], [then for _, then in rules], fresh_start | emphatic
    )
    apart = last.spaced | full_stop
    apart[~apart] = _ends_without_space(mark.only(~apart), following.only(~apart))
    return ends & apart


def _with_periods(words: frozenset[str]) -> list[str]:
    return [f"{word}." for word in words]


def _names_speaker(name: Tokens) -> Flags:
    """Whether the words after a quotation say who spoke: Mr. Hale asked."""
    verbs = name.text.language.speech_verbs
    # After a quotation, "She said" would have no capital unless it began a sentence.
    named = name.upper & ~name.among(name.text.language.starters - {"I"})
    return named & (name[1].among(verbs) | (name[1].upper & name[2].among(verbs)))


def _is_particle(word: Tokens) -> Flags:
    return word.match(_PARTICLES) & ~word.match(_LIKE_PARTICLES)


def _ends_after_quote(mark: Tokens, following: Tokens) -> Flags:
    """Whether a full stop ends a sentence though a closing quote or bracket follows it."""
    # A quoted cry or question is followed by who said it, or by another quotation.
    cry = mark.match("^[！？]") & ~following.among("“「『")
    return ~cry & ~_is_particle(following) & ~following[-1].among("》")


def _ends_without_space(mark: Tokens, following: Tokens) -> Flags:
    """Whether a Western mark ends a sentence of Chinese or Japanese, where no space follows."""
    ends = mark[-1].unspaced | following.unspaced | following.among("「『《【")
    mark, following = mark.only(ends), following.only(ends)
    # Beside a Western letter or a digit, a period is an abbreviation's or a number's.
    fraction = following.digit & ~following.match("^(1[0-9]|20)[0-9]{2}$")
    western = (mark[-1].alphanumeric & ~mark[-1].unspaced) | following.lower | fraction
    period = mark.among(".．") & ~western & ~following.among("(（")
    period |= mark.among("．") & mark[-1].unspaced
    ends[ends] = (period | mark.match("^[!?‼⁇⁈⁉]")) & ~_is_particle(following)
    return ends


def _after_labels(start: Tokens) -> Ints:
    """A number that opens a sentence, and has a period, numbers a list item or a heading."""
    first_item = start[-2].among("1") & start[-3].among(":") & ~start[-4].digit
    start = start.only(start[-2].opens_sentence | first_item)
    return start.places[start[-2].match(r"^(\p{Nd}{1,3}(\.\p{Nd}+)*|[IVX]+)$")]


def _inside_aside(text: Text, starts: Ints) -> Flags:
    """Short text in round brackets, or in Japanese quotes, is part of the sentence around it."""
    inside = np.zeros(len(starts), bool)
    brackets = text.among("".join([*_ASIDES, *_ASIDES.values()]))
    brackets_at = Tokens(text, brackets, text.paragraph_of(brackets))
    for openers, closers in _ASIDES.items():
        bracket = brackets_at.only(brackets_at.among(openers + closers))
        opening = bracket.among(openers)
        pairs = np.flatnonzero(opening[:-1] & ~opening[1:])
        if not len(pairs):
            continue
        opener, closer = bracket.only(pairs), bracket.only(pairs + 1)
        aside = (closer.places - opener.places <= _LONGEST_ASIDE) & ~opener.at(closer.places).blank
        # Round brackets that open a sentence, and close after a mark, hold whole sentences.
        aside &= ~(opener.opens_sentence & opener.among("(（") & closer[-1].among(_MARKS))
        opens, closes = opener.places[aside], closer.places[aside]
        inside |= np.searchsorted(opens, starts) > np.searchsorted(closes, starts)
    return inside
