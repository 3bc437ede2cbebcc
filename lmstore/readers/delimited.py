"""Tables in text, as spreadsheets, R, Spark and scripts write them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from importlib.util import find_spec, module_from_spec
from itertools import chain, islice
from typing import Any

from lmstore.errors import UnreadableSource
from lmstore.readers.content import Content
from lmstore.readers.decoding import LONGEST_UNIT, numbered_lines, open_text, too_long, undecoded
from lmstore.readers.headers import (
    HEAD_ROWS,
    Header,
    Row,
    header_of,
    is_comment,
    no_text_column,
    usual_width,
)
from lmstore.readers.reading import BATCH_SIZE, BadRecord, Item, Note, Reading, Record, batched

_DELIMITERS = ",;\t|"
_MOST_LINES = 1_000_000
"""In one row."""
_Line = tuple[int, str]


def _own_csv_module() -> Any:
    """The limit on a field's size is a module's state, which the rest of the process shares."""
    spec: Any = find_spec("_csv")
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(2 * LONGEST_UNIT)
    return module


_csv = _own_csv_module()


def read(content: Content, reading: Reading, usual: str) -> Iterator[Item]:
    quoted = usual != "\t" or _is_quoted(content, reading)
    lines = _lines(content, reading)
    head = _head(lines)
    # Excel's `sep=;` line is no row, and the header shows the delimiter anyway.
    head = [line for line in head if line[0] > 1 or not re.fullmatch(r'"?sep=.\W*', line[1])]
    if not any(text.strip(_DELIMITERS + '" ') for _, text in head):
        return
    delimiter, first_rows, header = _layout(head, reading, usual, quoted)
    yield from header.notes
    records = first_rows[header.skipped :]
    row_names = _row_names(head, first_rows, header, delimiter)
    start = first_rows[header.skipped - 1] if header.skipped else Row(0, [])
    if bad := undecoded("".join(header.names), start.line, reading.encoding):
        raise UnreadableSource(bad.reason)
    # The header is parsed again with the rest, since its cells may hold line ends.
    rest = chain((line for line in head if line[0] >= start.line), lines)
    names = [*row_names, *header.names]
    rows = _rows(rest, delimiter, quoted, len(names))
    if header.skipped:
        next(rows, None)
    # R numbers the rows that have no names.
    is_count = all(row.cells[0] == str(number) for number, row in enumerate(records, 1))
    dropped = len(row_names) if is_count else 0
    yield from batched(_records(rows, names, dropped, start, delimiter, reading.encoding))


def _lines(content: Content, reading: Reading) -> Iterator[_Line]:
    with open_text(content, reading.encoding, "surrogateescape") as file:
        yield from numbered_lines(file)


def _head(lines: Iterator[_Line]) -> list[_Line]:
    head: list[_Line] = []
    size = 0
    for line in lines:
        if head or line[1].strip():
            head.append(line)
            size += len(line[1]) + 1
            if size > BATCH_SIZE or len(head) > 10 * HEAD_ROWS:
                break
    return head


def _layout(
    head: list[_Line], reading: Reading, usual: str, quoted: bool
) -> tuple[str, list[Row], Header]:
    """The delimiter that gives the best header, the first rows by it, and that header."""
    layouts, failures = [], []
    by_number = reading.no_header or reading.text_field.isdecimal()
    for delimiter in usual if by_number and usual == "\t" else dict.fromkeys(usual + _DELIMITERS):
        found = islice(_rows(head, delimiter, quoted), HEAD_ROWS)
        if not (rows := [row for row in found if isinstance(row, Row)]):
            continue
        width = usual_width(rows)
        is_even = all(len(row.cells) == width or is_comment(row) for row in rows)
        if header := header_of(rows, reading):
            if not by_number:
                rank = (len(header.names) > 1 and not header.skipped > 1, len(header.names))
                layouts.append((rank, delimiter, rows, header))
            elif delimiter == usual or (is_even and width > 1 and reading.text_field != "text"):
                rank = (is_even and width > 1, delimiter == usual)
                layouts.append((rank, delimiter, rows, header))
        failures.append((width, rows))
    if layouts:
        return max(layouts, key=lambda layout: layout[0])[1:]
    for number, text in head[:1]:
        if bad := undecoded(text, number, reading.encoding):
            raise UnreadableSource(bad.reason)
    if not failures:
        raise UnreadableSource(_malformed(head[0][0], "its quotes do not pair").reason)
    raise no_text_column(max(failures, key=lambda failure: failure[0])[1], reading)


def _row_names(head: list[_Line], rows: list[Row], header: Header, delimiter: str) -> list[str]:
    """R's write.table starts each row with its name, and gives that column no heading."""
    records = rows[header.skipped :]
    if not header.skipped or not records:
        return []
    text = dict(head)
    is_from_r = (
        all(len(row.cells) == len(header.names) + 1 for row in records)
        and any(row.cells[-1].strip() for row in records)
        and len({row.cells[0] for row in records}) == len(records)
        and len(rows[header.skipped - 1].cells) == len(header.names)
        and (
            all(text[row.line].startswith('"') for row in rows[header.skipped - 1 :])
            or (delimiter == "\t" and len(records) > 1)
        )
    )
    return ["row_name"] if is_from_r else []


def _records(
    rows: Iterable[Row | BadRecord],
    names: list[str],
    dropped: int,
    header: Row,
    delimiter: str,
    encoding: str,
) -> Iterator[Record | BadRecord | Note]:
    width, kept = len(names), names[dropped:]
    for row in rows:
        if isinstance(row, BadRecord):
            yield row
            continue
        line, cells = row
        text = "".join(cells)
        if len(cells) != width and not _fits(cells, width):
            if len(cells) > 1 or not cells[0].startswith(("# ", "```")):
                yield BadRecord(
                    line,
                    f"line {line} has {len(cells)} fields, and the "
                    f"{'header' if header.cells else 'other rows'} {width}: "
                    f"give every field, and quote text that holds {delimiter!r}",
                )
            else:
                yield Note("Comment lines among the rows were skipped.")
        elif not text.isascii() and (bad := undecoded(text, line, encoding)):
            yield bad
        # Files that were joined together repeat their header.
        elif cells != header.cells or width == 1:
            yield Record(dict(zip(kept, cells[dropped:], strict=False)), line, len(text) + width)


def _fits(cells: Sequence[str], width: int) -> bool:
    return len(cells) >= width and not "".join(cells[width:]).strip()


def _rows(
    lines: Iterable[_Line], delimiter: str, quoted: bool, width: int = 0
) -> Iterator[Row | BadRecord]:
    """The rows that are not blank. After a malformed one, reading goes on at its second line."""
    source = iter(lines)
    taken: list[_Line] = []
    again: list[_Line] = []

    def feed() -> Iterator[str]:
        size = 0
        while line := again.pop() if again else next(source, None):
            size = size + len(line[1]) if taken else 0
            taken.append(line)
            if size > LONGEST_UNIT or len(taken) > _MOST_LINES:
                raise too_long(f"the row at line {taken[0][0]}", "close its quotes, or split it")
            yield line[1] + "\n"

    def parser(**dialect: Any) -> Any:
        quoting = _csv.QUOTE_MINIMAL if quoted else _csv.QUOTE_NONE
        return _csv.reader(feed(), delimiter=delimiter, quoting=quoting, strict=True, **dialect)

    def put_back(kept: int = 0) -> None:
        again.extend(reversed(taken[kept:]))
        del taken[kept:]

    def parsed_as(**dialect: Any) -> list[str] | None:
        put_back()
        with suppress(_csv.Error):
            if _fits(cells := next(parser(**dialect)), width):
                return cells
        return None

    while True:
        problem = ""
        try:
            for cells in parser(skipinitialspace=True):
                if len(taken) > 1 or (len(cells) != width and '"' in taken[0][1]):
                    break
                if "".join(cells).strip(" \t\x1a"):
                    yield Row(taken[0][0], cells)
                taken.clear()
            else:
                return
        except _csv.Error as error:
            cells, problem = [], str(error)
        number, first = taken[0]
        text = "\n".join(line for _, line in taken)
        is_sound = not problem and (not width or _fits(cells, width))
        other = None
        # In RFC 4180, a quote after a space is text. Spark escapes quotes with a backslash.
        if re.search(rf'(?:^|{re.escape(delimiter)}) +"', first) and (
            len(taken) > 1 or not is_sound
        ):
            other = parsed_as() if width else None
        if other is None and not is_sound and '\\"' in text:
            other = parsed_as(skipinitialspace=True, escapechar="\\")
        if other is None and problem:
            put_back(1)
            yield _malformed(number, problem)
        elif "".join(cells := other or cells).strip():
            if other is None:
                put_back()
                next(parser(skipinitialspace=True))
            yield Row(number, cells)
        taken.clear()


def _malformed(line: int, problem: str) -> BadRecord:
    remedy = "close each quoted field, and double the quotes inside it"
    return BadRecord(line, f"the row at line {line} is malformed ({problem}): {remedy}")


def _is_quoted(content: Content, reading: Reading) -> bool:
    """Spreadsheets quote TSV as they do CSV. Other programs write quotes as ordinary characters."""
    with open_text(content, reading.encoding, "replace") as file:
        if not any('"' in block for block in iter(lambda: file.read(BATCH_SIZE), "")):
            return False
    head = _head(_lines(content, reading))
    first_rows = [row for row in _rows(head, "\t", False) if isinstance(row, Row)]
    if not any("\t" in text for _, text in head) and any(";" in t or "," in t for _, t in head[:1]):
        return True
    rows, misfits = _shape(content, reading, True)
    plain_rows, plain_misfits = _shape(content, reading, False)
    if misfits == plain_misfits and rows != plain_rows and usual_width(first_rows) > 1:
        raise UnreadableSource(
            "a quote that opens on one row and closes on another may join them, or may be text: "
            "save the file as CSV or JSON Lines"
        )
    has_quoted_header = not reading.no_header and re.fullmatch(r'("[^"]*"\t?)+', head[0][1])
    return misfits <= plain_misfits or bool(has_quoted_header)


def _shape(content: Content, reading: Reading, quoted: bool) -> tuple[int, int]:
    """How many rows a reading gives, and how many are malformed or not of the usual width."""
    widths: dict[int, int] = {}
    try:
        for row in _rows(_lines(content, reading), "\t", quoted):
            width = len(row.cells) if isinstance(row, Row) else 0
            widths[width] = widths.get(width, 0) + 1
    except UnreadableSource:
        if not quoted:
            raise
        return 0, LONGEST_UNIT
    total = sum(widths.values())
    return total, total - max((count for width, count in widths.items() if width), default=0)
