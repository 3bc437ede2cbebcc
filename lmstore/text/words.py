"""The rules that cut a chunk of text into words and marks, as one regular expression.

It is written for Polars' engine, which never backtracks.
"""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from lmstore.text.language import Language

_BLOCK = 2048
_UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}ーｰﾞﾟ\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
UNSPACED_LETTER = rf"[[{_UNSPACED_SCRIPTS}]&&[\p{{L}}\p{{N}}]]"

_SEPARATED_DIGITS = r"\d(?:[.,:٫٬]\d+)+"
_MAILBOX = r"[A-Za-z0-9][-A-Za-z0-9._%+]{0,63}"

_EXTENDERS = r"[\p{M}\p{Emoji_Modifier}\U000e0020-\U000e007f]*"
_FLAG = r"\p{Regional_Indicator}{2}"
_SYMBOL = rf"[^ ]{_EXTENDERS}(?:\u200d\p{{Extended_Pictographic}}{_EXTENDERS})*"
_MARK_RUN = r"\.{2,}|…+|[!?]+|[！？]+|-{2,}|_+"


def pieces(chunks: pa.StringArray, language: Language) -> pa.ListArray:
    """Each chunk's tokens. The last one keeps the space after it."""
    unusual = "".join(chunks.filter(pc.invert(pc.string_is_ascii(chunks))).to_pylist())
    blocks = np.unique(np.frombuffer(unusual.encode("utf-32-le"), np.uint32) // _BLOCK)
    pattern = _token_pattern(language, frozenset([0, *blocks.tolist()]))
    return (pl.Series(chunks) + " ").str.extract_all(pattern).to_arrow()


@lru_cache(64)
def _token_pattern(language: Language, blocks: frozenset[int]) -> str:
    """The first alternative that fits wins.

    Letters are narrowed to the blocks of Unicode that the text has, which is four times as fast.
    """
    present = "".join(
        rf"\U{block * _BLOCK:08x}-\U{block * _BLOCK + _BLOCK - 1:08x}" for block in sorted(blocks)
    )
    letter, start, part = (
        f"[[{classes}]&&[{present}]--{UNSPACED_LETTER}]"
        for classes in (r"\p{L}", r"\p{L}\p{N}", r"\p{L}\p{N}\p{M}\u200c\u200d")
    )
    piece = rf"(?:{_SEPARATED_DIGITS}|{start})(?:{_SEPARATED_DIGITS}|{part})*"
    url_run = rf"(?:{part}|[-.,:;!?'*/=&%#@~+_$])*(?:{part}|[/=#_]|\((?:{part}|[-_])+\))"
    host = f"(?:{part}|-)+"
    alternatives = {
        "URL": rf"(?:(?i:https?|ftp)://|www\.)(?:{url_run})+",
        "e-mail address": rf"{_MAILBOX}@{host}(?:\.{host})*",
        "footnote mark": r"\[[0-9]{1,3}\]",
        "initialism": rf"(?:{letter}\p{{M}}*\.){{2,}}{part}*",
        "abbreviation": _literals(language.prefixes | language.abbreviations, r"\."),
        "elision": _literals(language.elisions, "'"),
        "word": rf"{piece}(?:[-‐‑'·׳״]{piece}|_+{piece}|\.[a-z]{part}*)*",
        "script without spaces": rf"(?:{UNSPACED_LETTER}\p{{M}}*)+",
        "run of marks": _MARK_RUN,
        "flag": _FLAG,
        "symbol": _SYMBOL,
    }
    return f"(?:{'|'.join(filter(None, alternatives.values()))}) ?"


def _literals(words: Iterable[str], ending: str) -> str:
    longest_first = sorted(words, key=lambda word: (-len(word), word))
    escaped = "|".join(map(pl.escape_regex, longest_first))
    return f"(?:{escaped}){ending}" if escaped else ""
