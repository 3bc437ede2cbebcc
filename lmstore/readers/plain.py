"""Plain text, in parts that can be tokenized apart with the same result as the whole."""

import re
from collections.abc import Iterator
from typing import IO

from lmstore.readers import gutenberg
from lmstore.readers.decoding import BLOCK, LONGEST_UNIT, blocks, too_long

_AFTER_WORD = r"(?<=[^\W\dA-Z]{7}[.!?].)"
# The last blank line; failing that, the last line or word that plainly ends a sentence. Each finds
# the white space first and then looks back, which is far quicker where there is no such place.
_CUTS = (
    r"(?s).*\n[^\S\n]*\n",
    rf"(?s).*\n(?:{_AFTER_WORD}|(?<= [.!?].)|(?<=[。।].))(?=[^\W\da-z])",
    rf"(?s).* (?=[A-ZА-Я][^\W\dA-Z]){_AFTER_WORD}",
)


def parts(file: IO[str], running: bool, size: int = BLOCK) -> Iterator[str]:
    """At least one part. All but the last end in a line end, or a space in running text."""
    pending = ""
    for block in blocks(file, size):
        if len(pending) >= size // 2:
            cut = _paragraph_cut(pending, size) if running else pending.rfind("\n") + 1
            if cut:
                yield pending[:cut]
                pending = pending[cut:]
        if len(pending) > LONGEST_UNIT:
            if running and "\n" in pending:
                raise too_long("a paragraph", "add blank lines, or pass --segment lines")
            raise too_long("a line")
        pending += block
    yield pending


def _paragraph_cut(text: str, block_size: int) -> int:
    # Only the latest block is searched, so that time stays linear.
    start, end = max(0, len(text) - block_size - gutenberg.REACH), len(text) - gutenberg.REACH
    for pattern in _CUTS:
        if found := re.compile(pattern).match(text, start, end):
            return gutenberg.clear_of_licences(text, found.end())
    return 0
