"""JSON. The records are the items of a top-level array, or top-level values one after another."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any

from lmstore.errors import UnreadableSource
from lmstore.readers.content import Content
from lmstore.readers.decoding import BYTE_ORDER_MARK, LONGEST_UNIT, open_text, start_of, too_long
from lmstore.readers.fields import field_named
from lmstore.readers.formats import jsonl
from lmstore.readers.json_text import DEEPEST, HALF_CHARACTER, too_deep, without_half_characters
from lmstore.readers.reading import BATCH_SIZE, Format, Item, Note, Reading, Record, batched
from lmstore.settings import Settings

# Before Python 3.11.5, a possessive group matches wrongly unless it is also atomic.
_STRING = r'"(?>[^"\\]++|\\.)*+"'
_LONG_NUMBER = r"[0-9](?<![0-9]{2})[0-9]{4000}"
"""Python refuses to convert these, which the parser does not survive."""


def read(content: Content, reading: Reading, settings: Settings) -> Iterator[Item]:
    """Spark, pandas and Hugging Face all write JSON Lines to files that end in `.json`."""
    head = start_of(content, reading.encoding)
    has_lines = re.match(r"\s*\{.*\}[ \t]*\n\s*\{.*\S", head) and not re.search(r'\n\{?\s+"', head)
    return (jsonl.read_lines if has_lines else read_values)(content, reading)


def read_values(content: Content, reading: Reading) -> Iterator[Item]:
    with open_text(content, reading.encoding) as file:
        yield from batched(_records(_events(file), reading.text_field))


def _records(events: Iterator[tuple[int, str, Any]], text_field: str) -> Iterator[Record | Note]:
    """Builds each record from the parser's events, with the line at which it starts."""
    from decimal import Decimal

    open_values: list[Any] = []
    key, start, size, in_array = "", 1, 0, False
    for line, event, value in events:
        if event == "map_key":
            key = value
            continue
        if event == "note":
            yield value
            continue
        if not open_values:
            if event == "end_array" or (event == "start_array" and not in_array):
                in_array = not in_array
                continue
            start, size = line, 0
        if event in ("end_map", "end_array"):
            value = open_values.pop()
        else:
            value = {} if event == "start_map" else [] if event == "start_array" else value
            value = float(value) if type(value) is Decimal else value
            size += len(value) if type(value) is str else 8
            if size > LONGEST_UNIT:
                raise too_long(f"the record at line {start}", "save the file as JSON Lines")
            if open_values and type(open_values[-1]) is dict:
                open_values[-1][key] = value
            elif open_values:
                open_values[-1].append(value)
            if event in ("start_map", "start_array"):
                open_values.append(value)
                if len(open_values) > DEEPEST:
                    raise UnreadableSource(too_deep(start).reason)
        if not open_values:
            rows = [value] if in_array else _unwrapped(value, text_field)
            yield from (Record(row, start, size // len(rows)) for row in rows)


def _unwrapped(value: Any, text_field: str) -> list[Any]:
    """An interface's answer, such as {"count": 2, "items": [...]}, has its records in a list."""
    step = text_field.partition(".")[0]

    def has_text(record: Any) -> bool:
        return isinstance(record, dict) and (
            text_field in record or field_named(step, record) is not None
        )

    if isinstance(value, dict) and not has_text(value):
        lists = [each for each in value.values() if isinstance(each, list) and each]
        if len(found := [each for each in lists if has_text(each[0])]) == 1:
            return found[0]
    return [value]


def _events(file: IO[str]) -> Iterator[tuple[int, str, Any]]:
    """The parser knows no line numbers, so it is fed a line at a time."""
    import ijson

    events = ijson.sendable_list()
    parser = ijson.basic_parse_coro(events, multiple_values=True)
    number, is_empty = 1, True
    try:
        for block in _blocks(file):
            whole = without_half_characters(block)
            if len(whole) < len(block):
                yield number, "note", HALF_CHARACTER
            if "NaN" in whole or "Infinity" in whole:
                # Python and pandas write these, and JSON has no form for them.
                whole = re.sub(rf"({_STRING})|NaN|-?Infinity", lambda it: it[1] or "null", whole)
            if re.search(_LONG_NUMBER, whole) and re.search(
                _LONG_NUMBER, re.sub(_STRING, "", whole)
            ):
                raise UnreadableSource("a number is over the limit of 4,000 digits: quote it")
            if whole.isspace():
                number += whole.count("\n")
                continue
            first, is_empty = number, False
            for number, line in enumerate(whole.split("\n"), first):
                parser.send(line.encode() + b" ")
                for event, value in events:
                    yield number, event, value
                events.clear()
        if not is_empty:
            parser.close()
    except ijson.JSONError as error:
        problem = error.args[0].decode(errors="replace") if type(error.args[0]) is bytes else error
        problem = str(problem).partition("\n")[0].rstrip(".")
        if "unallowed token" in problem or "invalid char in json" in problem:
            problem += "; look for a trailing comma, a comment or a Markdown fence"
        raise UnreadableSource(f"line {number} is not valid JSON: {problem}") from error
    finally:
        with suppress(ijson.JSONError):
            parser.close()


def _blocks(file: IO[str]) -> Iterator[str]:
    """Blocks that end between two tokens."""
    whole_tokens = re.compile(rf'(?>[\s,\[\]{{}}:]++|{_STRING}|[^\s,\[\]{{}}:"]++(?!\Z))*+', re.S)
    pending = ""
    while block := file.read(max(BATCH_SIZE, len(pending))):
        pending += block.replace(BYTE_ORDER_MARK, "")
        end = found.end() if (found := whole_tokens.match(pending)) else 0
        if end:
            yield pending[:end]
            pending = pending[end:]
        if len(pending) > LONGEST_UNIT:
            raise too_long("a string")
    if pending:
        yield pending


FORMAT = Format(
    "json",
    (".json",),
    read,
    has_records=True,
    signature=r'\s*(?:\[\s*\{\s*|\{[ \t\r]*\n\s*)"[^"\n]*"\s*:\s*["\d\[{tfn-]',
    description="JSON",
)
