"""JSON Lines. Each line is a record."""

import re
from collections.abc import Iterator

from lmstore.readers.content import Content
from lmstore.readers.decoding import line_blocks, open_text, undecoded
from lmstore.readers.json_text import HALF_CHARACTER, too_deep, without_half_characters
from lmstore.readers.reading import BadRecord, Batch, Format, Item, Note, Reading, Record, batched
from lmstore.settings import Settings


def read(content: Content, reading: Reading, settings: Settings) -> Iterator[Item]:
    from pydantic_core import from_json

    with open_text(content, reading.encoding, "surrogateescape") as file:
        for first, lines in line_blocks(file):
            try:
                rows = [from_json(line, cache_strings="keys") for line in lines]
            except (TypeError, ValueError):
                yield from batched(_one_by_one(first, lines, reading.encoding))
            else:
                yield Batch(rows, range(first, first + len(rows)))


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
        try:
            yield Record(from_json(whole), number, len(line))
        except ValueError as error:
            yield _malformed(number, line, str(error))
        else:
            if len(whole) < len(line):
                yield HALF_CHARACTER


def _malformed(number: int, line: str, problem: str) -> BadRecord:
    if "recursion limit" in problem:
        return too_deep(number)
    problem = problem.replace("line 1 ", "")
    if number == 1 and re.fullmatch(r"[\[{]|\[\s*\{.*[{,]", line):
        problem += "; if records run over several lines, pass --input-format json"
    return BadRecord(number, f"line {number} is not valid JSON: {problem}")


FORMAT = Format(
    "jsonl",
    (".jsonl", ".ndjson", ".jsonlines", ".ldjson"),
    read,
    has_records=True,
    signature=r'\s*\{ *"[^"\n]*" *: *["\d\[{tfn-](?:.*\}[ \t\r]*(?:\n\s*\{|\s*\Z)|.{50000})',
    description="JSON Lines",
)
