"""JSON Lines. Each line is a record."""

import re
from collections.abc import Iterator

from lmstore.readers.content import Content
from lmstore.readers.decoding import line_blocks, open_text, start_of, undecoded
from lmstore.readers.json_text import HALF_CHARACTER, too_deep, without_half_characters
from lmstore.readers.reading import BadRecord, Batch, Format, Item, Note, Reading, Record, batched
from lmstore.settings import Settings

_MOST_MISSES = 3
"""After this many blocks of mixed shapes in a row, the rest are taken to be mixed too."""


def read(content: Content, reading: Reading, settings: Settings) -> Iterator[Item]:
    """An array or indented records are read too, since people mix up the two endings."""
    from lmstore.readers.formats import json

    is_spread = re.match(json.FORMAT.signature, start_of(content, reading.encoding))
    return (json.read_values if is_spread else read_lines)(content, reading)


def read_lines(content: Content, reading: Reading) -> Iterator[Item]:
    """Records that all have the same shape go straight to columns, in under half the time."""
    from lmstore.readers.columnar import columns_of_json

    misses = 0
    with open_text(content, reading.encoding, "surrogateescape") as file:
        for numbers, block in line_blocks(file):
            columns = columns_of_json(block) if misses < _MOST_MISSES else None
            if columns is not None and len(columns) == len(numbers):
                misses = 0
                yield Batch(columns, numbers)
            else:
                misses += 1
                yield from _records(numbers, block, reading.encoding)


def _records(numbers: range, block: str, encoding: str) -> Iterator[Item]:
    from pydantic_core import from_json

    lines = block.split("\n")
    try:
        yield Batch([from_json(line, cache_strings="keys") for line in lines], numbers)
    except (TypeError, ValueError):
        yield from batched(_one_by_one(numbers.start, lines, encoding))


def _one_by_one(first: int, lines: list[str], encoding: str) -> Iterator[Record | BadRecord | Note]:
    """For a block that has a blank line, an odd one or a bad one."""
    from pydantic_core import from_json

    for number, line in enumerate(lines, first):
        # Ctrl-Z ends a file that DOS tools have joined.
        if not (line := line.strip().strip("\x1a")):
            continue
        if bad := undecoded(line, number, encoding):
            yield bad
            continue
        whole = without_half_characters(line)
        if len(whole) < len(line):
            yield HALF_CHARACTER
        try:
            yield Record(from_json(whole), number, len(line))
        except ValueError as error:
            yield _malformed(number, line, str(error))


def _malformed(number: int, line: str, problem: str) -> BadRecord:
    if "recursion limit" in problem:
        return too_deep(number)
    problem = problem.replace("line 1 ", "")
    if line.startswith(("#", "/", "`")):
        problem = "it is a comment or a Markdown fence; remove it"
    return BadRecord(number, f"line {number} is not valid JSON: {problem}")


FORMAT = Format(
    "jsonl",
    (".jsonl", ".ndjson", ".jsonlines", ".ldjson"),
    read,
    has_records=True,
    signature=r'\s*\{ *"[^"\n]*" *: *["\d\[{tfn-](?:.*\}[ \t\r]*(?:\n\s*\{|\s*\Z)|.{50000})',
    description="JSON Lines",
)
