"""The rules that cut a chunk of text into words and marks, as one regular expression.

It runs on RE2, Arrow's engine, which never backtracks.
"""

import re
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmstore.runtime.arrays import Flags, flags, from_strings
from lmstore.text.language import Language

_UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}ーｰﾞﾟ\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_UNSPACED_LETTER = rf"[[{_UNSPACED_SCRIPTS}]&&[\p{{L}}\p{{N}}]]"
_JOINERS = "\N{ZERO WIDTH NON-JOINER}\N{ZERO WIDTH JOINER}"
_NO_CHARACTER = r"[^\x00-\x{10ffff}]"
_MAILBOX = r"[A-Za-z0-9][-A-Za-z0-9._%+]{0,63}"
_MARK_RUN = r"\.{2,}|…+|[!?]+|[！？]+|-{2,}|_+"


def pieces(chunks: pa.StringArray, language: Language) -> pa.ListArray:
    """Each chunk's tokens, and some empty strings. A token keeps the space after it."""
    pattern = _token_pattern(language, _alphabet(chunks))
    # What the pattern passes over stays, so no space may come before a token.
    spaced = pc.ascii_ltrim(pc.binary_join_element_wise(pc.ascii_rtrim(chunks, " "), " ", ""), " ")
    # Half of the chunks are letters alone, which nothing can cut.
    mixed = pc.invert(pc.ascii_is_alpha(chunks))
    cut = pc.replace_substring_regex(spaced.filter(mixed), pattern, "\\0\n")
    return pc.split_pattern(pc.replace_with_mask(spaced, mixed, cut), "\n")


def is_unspaced(tokens: pa.StringArray) -> Flags:
    """Whether each token is in a script that has no spaces between words."""
    letter = _narrowed(_UNSPACED_LETTER, _alphabet(tokens))
    if letter == _NO_CHARACTER:
        return np.zeros(len(tokens), bool)
    return flags(pc.match_substring_regex(tokens, f"^{letter}"))


def _alphabet(texts: pa.StringArray) -> str:
    """ASCII and every other character in the texts, in order."""
    utf8, _ = from_strings(texts)
    others = np.frombuffer(utf8[utf8 > 127].tobytes().decode().encode("utf-32-le"), np.uint32)
    present = np.zeros(others.max(initial=127) + 1, bool)
    present[:128] = present[others] = True
    return "".join(map(chr, np.flatnonzero(present).tolist()))


def _narrowed(members: str, alphabet: str) -> str:
    """A class of the `regex` module as plain ranges, which are right for this alphabet alone.

    RE2 lacks set operations and the emoji properties, and is slow to compile whole categories.
    """
    import regex

    runs = regex.findall(f"(?V1){members}+", alphabet)
    ranges = "".join(rf"\x{{{ord(run[0]):x}}}-\x{{{ord(run[-1]):x}}}" for run in runs)
    return f"[{ranges}]" if ranges else _NO_CHARACTER


@lru_cache(64)
def _token_pattern(language: Language, alphabet: str) -> str:
    """The first alternative that fits wins."""
    letter, start, part = (
        _narrowed(f"[[{members}]--{_UNSPACED_LETTER}]", alphabet)
        for members in (r"\p{L}", r"\p{L}\p{N}", r"\p{L}\p{N}\p{M}" + _JOINERS)
    )
    unspaced, digit, mark, extender, pictograph, regional = (
        _narrowed(members, alphabet)
        for members in (
            _UNSPACED_LETTER,
            r"\p{Nd}",
            r"\p{M}",
            r"[\p{M}\p{Emoji_Modifier}\U000e0020-\U000e007f]",
            r"\p{Extended_Pictographic}",
            r"\p{Regional_Indicator}",
        )
    )
    separated_digits = f"{digit}(?:[.,:٫٬]{digit}+)+"
    piece = f"(?:{separated_digits}|{start})(?:{separated_digits}|{part})*"
    url_run = rf"(?:{part}|[-.,:;!?'*/=&%#@~+_$])*(?:{part}|[/=#_]|\((?:{part}|[-_])+\))"
    host = f"(?:{part}|-)+"
    alternatives = {
        "URL": rf"(?:(?i:https?|ftp)://|www\.)(?:{url_run})+",
        "e-mail address": rf"{_MAILBOX}@{host}(?:\.{host})*",
        "footnote mark": r"\[[0-9]{1,3}\]",
        "initialism": rf"(?:{letter}{mark}*\.){{2,}}{part}*",
        "abbreviation": _literals(language.prefixes | language.abbreviations, r"\."),
        "elision": _literals(language.elisions, "'"),
        "word": rf"{piece}(?:[-‐‑'·׳״]{piece}|_+{piece}|\.[a-z]{part}*)*",
        "script without spaces": f"(?:{unspaced}(?:{mark}|[{_JOINERS}])*)+",
        "run of marks": _MARK_RUN,
        "flag": regional * 2,
        "symbol": rf"[^ ]{extender}*(?:\x{{200d}}{pictograph}{extender}*)*",
    }
    return f"(?:{'|'.join(filter(None, alternatives.values()))})[{_JOINERS}]* ?"


def _literals(words: Iterable[str], ending: str) -> str:
    longest_first = sorted(words, key=lambda word: (-len(word), word))
    escaped = "|".join(map(re.escape, longest_first))
    return f"(?:{escaped}){ending}" if escaped else ""
