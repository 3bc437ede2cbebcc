"""Structured files as records, each with the line or row at which it starts."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO, Any

from pydantic_core import from_json

from lmstore.errors import UnreadableSource
from lmstore.readers.columnar import parquet_records
from lmstore.readers.decoding import LONGEST_UNIT, blocks, lines, open_text, too_long
from lmstore.readers.formats import Reading

Records = Iterator[tuple[int, Any]]

_DELIMITERS = ",;\t|"
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_SPACE = re.compile(r"\s*")


def records(path: str, reading: Reading) -> Records:
    if reading.format == "parquet":
        yield from enumerate(parquet_records(path), 1)
        return
    quoted = reading.format != "tsv" or _is_quoted(path, reading)
    with open_text(path, reading.encoding) as file:
        if reading.format == "jsonl":
            yield from _json_lines(file)
        elif reading.format == "json":
            yield from _JsonValues(file).records()
        else:
            yield from _delimited(file, reading, quoted)


def field_named(wanted: str, fields: Iterable[str]) -> str | None:
    """The field with this name; failing that, the only one that differs in case or spaces."""
    fields = list(fields)
    if wanted in fields:
        return wanted
    alike = [field for field in fields if _folded(field) == _folded(wanted)]
    return alike[0] if len(alike) == 1 else None


def missing_field(wanted: str, fields: Iterable[str], place: str) -> UnreadableSource:
    found = ", ".join(repr(field[:40]) for field in list(fields)[:30]) or "none"
    return UnreadableSource(
        f"{place} has no field {wanted!r}; its fields are {found}: name one with --text-field"
    )


def _folded(name: str) -> str:
    return "_".join(name.casefold().split())


def _json_lines(file: IO[str]) -> Records:
    for number, line in enumerate(lines(file), 1):
        if stripped := line.strip():
            try:
                yield number, from_json(stripped)
            except ValueError as error:
                problem = str(error).replace("line 1 ", "")
                raise UnreadableSource(f"line {number} is not valid JSON: {problem}") from error


class _JsonValues:
    """Streams the items of a top-level array, or top-level values one after another."""

    def __init__(self, file: IO[str]) -> None:
        self._blocks = blocks(file)
        self._decoder = json.JSONDecoder()
        self._text, self._position, self._line = "", 0, 1

    def records(self) -> Records:
        while first := self._peek():
            if first != "[":
                yield self._line, self._value()
                continue
            self._advance(self._position + 1)
            while self._peek() != "]":
                yield self._line, self._value()
                if self._peek() == ",":
                    self._advance(self._position + 1)
                elif self._peek() != "]":
                    raise self._invalid(self._position, "expected , or ]")
            self._advance(self._position + 1)

    def _peek(self) -> str:
        while True:
            space = _SPACE.match(self._text, self._position)
            self._advance(space.end() if space else self._position)
            if self._position < len(self._text) or not self._read_more():
                return self._text[self._position : self._position + 1]

    def _value(self) -> Any:
        while True:
            try:
                value, end = self._decoder.raw_decode(self._text, self._position)
                if _SURROGATE.search(self._text, self._position, end):
                    # This parser refuses half a surrogate pair, which is no character.
                    from_json(self._text[self._position : end])
            except json.JSONDecodeError as error:
                may_be_cut_short = "Unterminated" in error.msg or error.pos > len(self._text) - 20
                if len(self._text) - self._position > LONGEST_UNIT and may_be_cut_short:
                    raise too_long(f"the record at line {self._line}") from None
                if not (may_be_cut_short and self._read_more()):
                    raise self._invalid(error.pos, error.msg) from error
            except (RecursionError, ValueError) as error:
                raise self._invalid(self._position, str(error)) from error
            else:
                self._advance(end)
                return value

    def _advance(self, position: int) -> None:
        self._line += self._text.count("\n", self._position, position)
        self._position = position

    def _read_more(self) -> bool:
        block = next(self._blocks, None)
        if block is not None:
            self._text, self._position = self._text[self._position :] + block, 0
        return block is not None

    def _invalid(self, position: int, problem: str) -> UnreadableSource:
        line = self._line + self._text.count("\n", self._position, position)
        return UnreadableSource(f"line {line} is not valid JSON: {problem}")


def _rows(text: Iterable[str], delimiter: str, quoted: bool) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(LONGEST_UNIT)
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader = csv.reader(
        text, delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=True
    )
    number = 1
    try:
        for row in reader:
            if "".join(row).strip():
                yield number, row
            number = reader.line_num + 1
    except csv.Error as error:
        remedy = "close each quoted field, and double the quotes inside it"
        raise UnreadableSource(
            f"the row at line {number} is malformed ({error}): {remedy}"
        ) from error


def _is_quoted(path: str, reading: Reading) -> bool:
    """Spreadsheets quote TSV as they do CSV. Other programs write quotes as ordinary characters."""
    shapes = []
    for quoted in (True, False):
        with open_text(path, reading.encoding) as file:
            try:
                shapes.append(Counter(len(row) for _, row in _rows(lines(file), "\t", quoted)))
            except UnreadableSource:
                return False
        if len(shapes[0]) != 1:
            return False
    if len(shapes[1]) == 1 and min(shapes[1]) > 1 and shapes[0] != shapes[1]:
        raise UnreadableSource(
            "a quote that opens on one row and closes on another may join them, or may be text: "
            "save the file as CSV or JSON Lines"
        )
    return True


def _delimited(file: IO[str], reading: Reading, quoted: bool) -> Records:
    text = lines(file)
    opening: list[str] = []
    for line in text:
        # Excel's `sep=;` line is no row, and the header shows the delimiter anyway.
        opening.append(line if not re.fullmatch(r"sep=.\s*", line) else "\n")
        if opening[-1].strip(_DELIMITERS + '" \n'):
            break
    else:
        return
    usual = "\t" if reading.format == "tsv" else ","
    headers = {
        delimiter: next(csv.reader(opening[-1:], delimiter=delimiter, skipinitialspace=True))
        for delimiter in usual + _DELIMITERS
    }
    delimiter = max(
        headers,
        key=lambda each: (bool(field_named(reading.text_field, headers[each])), len(headers[each])),
    )
    rows = _rows(chain(opening, text), delimiter, quoted)
    number, header = next(rows)
    names = [name.strip() for name in header]
    while not names[-1]:
        names.pop()
    names = [name or f"column{place}" for place, name in enumerate(names, 1)]
    if not field_named(reading.text_field, names):
        place = f"the header, which must be the first row (line {number}),"
        raise missing_field(reading.text_field, names, place)
    if len(set(names)) < len(names):
        raise UnreadableSource(f"the header at line {number} has a name twice: rename one")
    for number, row in rows:
        if len(row) != len(names) and (len(row) < len(names) or "".join(row[len(names) :]).strip()):
            raise UnreadableSource(
                f"line {number} has {len(row)} fields, and the header {len(names)}: "
                f"give every field, and quote text that holds {delimiter!r}"
            )
        yield number, dict(zip(names, row, strict=False))
