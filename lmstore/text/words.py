"""The rules that cut a chunk of text into words and marks, as one regular expression.

It is written for Polars' engine, which never backtracks.
"""

from collections.abc import Iterable
from functools import cache

import polars as pl

from lmstore.text.language import Language

_UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}ーｰﾞﾟ\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
UNSPACED_LETTER = rf"[[{_UNSPACED_SCRIPTS}]&&[\p{{L}}\p{{N}}]]"

_LETTER = rf"[\p{{L}}--{UNSPACED_LETTER}]"
_WORD_START = rf"[\p{{L}}\p{{N}}--{UNSPACED_LETTER}]"
_WORD_PART = rf"[\p{{L}}\p{{N}}\p{{M}}\u200c\u200d--{UNSPACED_LETTER}]"
_SEPARATED_DIGITS = r"\d(?:[.,:٫٬]\d+)+"
_PIECE = rf"(?:{_SEPARATED_DIGITS}|{_WORD_START})(?:{_SEPARATED_DIGITS}|{_WORD_PART})*"
_WORD = rf"{_PIECE}(?:[-‐‑'·]{_PIECE}|_+{_PIECE}|\.[a-z]{_WORD_PART}*)*"

_URL_PART = rf"(?:{_WORD_PART}|[-.,:;!?'*/=&%#@~+_$])"
_URL_END = rf"(?:{_WORD_PART}|[/=#_]|\([-\w]+\))"
_URL = rf"(?:(?i:https?|ftp)://|www\.)(?:{_URL_PART}*{_URL_END})+"
_EMAIL = r"[A-Za-z0-9][-A-Za-z0-9._%+]{0,63}@[-A-Za-z0-9]+(?:\.[-A-Za-z0-9]+)*"
_INITIALISM = rf"(?:{_LETTER}\p{{M}}*\.){{2,}}{_WORD_PART}*"

_EXTENDERS = r"[\p{M}\p{Emoji_Modifier}\U000e0020-\U000e007f]*"
_FLAG = r"\p{Regional_Indicator}{2}"
_SYMBOL = rf"[^ ]{_EXTENDERS}(?:\u200d\p{{Extended_Pictographic}}{_EXTENDERS})*"
_MARK_RUN = r"\.{2,}|…+|[!?]+|[！？]+|-{2,}|_+"


@cache
def token_pattern(language: Language) -> str:
    """Matches one token and the space after it. The first alternative that fits wins."""
    alternatives = [
        _URL,
        _EMAIL,
        _INITIALISM,
        *_literals(language.prefixes | language.abbreviations, r"\."),
        *_literals(language.elisions, "'"),
        _WORD,
        rf"(?:{UNSPACED_LETTER}\p{{M}}*)+",
        _MARK_RUN,
        _FLAG,
        _SYMBOL,
    ]
    return f"(?:{'|'.join(alternatives)}) ?"


def _literals(words: Iterable[str], ending: str) -> list[str]:
    longest_first = sorted(words, key=lambda word: (-len(word), word))
    escaped = "|".join(map(pl.escape_regex, longest_first))
    return [f"(?:{escaped}){ending}"] if escaped else []
