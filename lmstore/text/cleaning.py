"""One spelling for what looks the same: NFC, plain spaces, and no invisible characters."""

import unicodedata
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmstore.runtime.arrays import as_lists

_JOINERS = r"\x{200c}\x{200d}"
_MODIFIERS = r"\x{34f}\x{180b}-\x{180f}\x{fe00}-\x{fe0f}\x{e0000}-\x{e01ef}"
"""Variation selectors and tags. Like joiners, they only change how other characters are drawn."""
_INVISIBLE = r"[\x{ad}\x{61c}\x{200e}\x{200f}\x{202a}-\x{202e}\x{2060}-\x{206f}\x{feff}]"

_SPACES = {r"[\p{Z}\x{7f}-\x{9f}]+": " "}
_SPELLINGS = {
    _INVISIBLE: "",
    r"[\p{Z}\x{7f}-\x{9f}\x{200b}]+": " ",
    f"(^| )[ {_JOINERS}{_MODIFIERS}]+": r"\1",
    rf"(\p{{P}})[{_JOINERS}]+": r"\1",
    "[‘’]": "'",
}
_MOST_MARKS = 100


def cleaned(chunks: pa.StringArray, verbatim: bool) -> pa.StringArray:
    """Chunks in NFC, with each run of spaces as a plain one. `verbatim` changes nothing else."""
    unusual = pc.invert(pc.ascii_is_printable(chunks))
    texts = chunks.filter(unusual)
    if not len(texts):
        return chunks
    for pattern, replacement in (_SPACES if verbatim else _SPELLINGS).items():
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    return pc.replace_with_mask(chunks, unusual, as_lines(texts, composed))


def as_lines(words: pa.StringArray, change: Callable[[str], str]) -> pa.StringArray:
    """Changes all the words in one call, as the lines of a text."""
    if not len(words):
        return words
    text = pc.binary_join(as_lists(words, np.array([0, len(words)])), "\n")[0].as_py()
    return pc.split_pattern(pa.array([change(text)]), "\n").flatten()


def composed(text: str) -> str:
    """The text in NFC. Arrow's own function leaves it decomposed before version 26."""
    if unicodedata.is_normalized("NFC", text):
        return text
    import regex

    # Putting one letter's marks in order takes quadratic time, so a flood is taken in parts.
    parts = regex.split(rf"(.\p{{M}}{{{_MOST_MARKS}}})", text)
    return "".join(unicodedata.normalize("NFC", part) for part in parts)
