"""CoNLL-U treebanks, which bring their own sentences, words and lemmas."""

import re
from collections.abc import Iterator
from typing import IO

from lmstore.errors import UnreadableSource
from lmstore.readers.decoding import BLOCK, LONGEST_UNIT, lines, too_long

_NEW_DOCUMENT = re.compile(r"#\s*newdoc\b(?:\s+id\s*=\s*(.*\S))?")
_RANGE_OR_EMPTY_NODE = re.compile(r"\d+[-.]\d+")
_COLUMNS = 10


def parts(file: IO[str], lemmas: bool) -> Iterator[tuple[str, dict[str, str] | None]]:
    """Text with a sentence a line. A part that ends a document comes with its metadata."""
    pieces: list[str] = []
    size = 0
    metadata: dict[str, str] = {}
    has_words = False
    for number, line in enumerate(lines(file), 1):
        line = line.strip()
        if new_document := _NEW_DOCUMENT.match(line):
            if has_words:
                yield "".join(pieces), metadata
            pieces, size, has_words = [], 0, False
            metadata = {"id": new_document[1]} if new_document[1] else {}
        elif not line:
            pieces.append("\n")
            size += 1
            if size > BLOCK:
                yield "".join(pieces), None
                pieces, size = [], 0
        elif not line.startswith("#") and (word := _word(line, number, lemmas)):
            pieces.append(word)
            size, has_words = size + len(word), True
            if size > LONGEST_UNIT:
                raise too_long(f"the sentence at line {number}")
    yield "".join(pieces), metadata


def _word(line: str, number: int, lemmas: bool) -> str | None:
    columns = line.split("\t")
    skipped = _RANGE_OR_EMPTY_NODE.fullmatch(columns[0])
    if len(columns) != _COLUMNS or not (skipped or columns[0].isdigit()):
        raise UnreadableSource(
            f"line {number} is not CoNLL-U, which has a number and nine more columns "
            "divided by tabs"
        )
    if skipped:
        return None
    _, form, lemma, *_ = columns
    word = "_".join((lemma if lemmas and lemma != "_" else form).split())
    # A first word starts a sentence even where the blank line before it was lost.
    return ("\n" if columns[0] == "1" else " ") + word
