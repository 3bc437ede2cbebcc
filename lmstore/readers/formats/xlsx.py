"""Excel workbooks. Each row of each visible sheet that has the text column is a record."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from typing import IO, Any

from lmstore.errors import UnreadableSource
from lmstore.readers.compression import open_seekable
from lmstore.readers.content import Content
from lmstore.readers.reading import Format, Item, Note, Reading, Record, batched
from lmstore.settings import Settings

_MOST_HELD = 500_000_000
"""Bytes of XML besides the sheets. Nearly all of it is the table of texts, which is held whole."""
_LAST_ROW = 1 << 20
_ERRORS = ("#N/A", "#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!")
_Cells = tuple[int, Sequence[Any]]


def read(content: Content, reading: Reading, settings: Settings) -> Iterator[Item]:
    from lmstore.readers.headers import HEAD_ROWS, Row, header_of, no_text_column

    with open_seekable(content) as binary:
        tables, others = [], []
        for sheet in _sheets(binary):
            rows = _rows(sheet)
            if head := list(islice(rows, HEAD_ROWS)):
                shown = [Row(number, list(map(_shown, cells))) for number, cells in head]
                if header := header_of(shown, reading):
                    tables.append((sheet.title, header, chain(head[header.skipped :], rows)))
                else:
                    others.append(shown)
        if others and not tables:
            raise no_text_column(others[0], reading)
        if others:
            yield Note("Sheets without the text column were skipped.")
        for title, header, records in tables:
            yield from header.notes
            origin = {"sheet": title} if len(tables) > 1 else {}
            yield from batched(_records(records, header.names, origin, reading.text_field))


def _sheets(binary: IO[bytes]) -> list[Any]:
    from zipfile import ZipFile

    from openpyxl import load_workbook

    parts = ZipFile(binary).infolist()
    held = (p for p in parts if p.filename.endswith(".xml") and "worksheets/" not in p.filename)
    if sum(part.file_size for part in held) > _MOST_HELD:
        raise UnreadableSource(
            f"its texts are over the limit of {_MOST_HELD:,} bytes for a workbook: save it as CSV"
        )
    book = load_workbook(binary, read_only=True, data_only=True, keep_links=False)
    return [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]


def _rows(sheet: Any) -> Iterator[_Cells]:
    """Those that are not blank, without their empty cells at the end."""
    # Many programs write a wrong size for the sheet.
    sheet.reset_dimensions()
    for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
        if number > _LAST_ROW:
            raise UnreadableSource(f"a sheet is over Excel's limit of {_LAST_ROW:,} rows")
        cells = list(map(_value, row))
        while cells and not _shown(cells[-1]).strip():
            cells.pop()
        if cells:
            yield number, cells


def _value(cell: Any) -> Any:
    if hasattr(cell, "date") and cell.time() == cell.min.time():
        return cell.date()
    if isinstance(cell, str) and "_x00" in cell:
        from openpyxl.utils.escape import unescape

        return unescape(cell)
    return None if cell in _ERRORS else cell


def _shown(value: Any) -> str:
    return "" if value is None else str(value)


def _records(
    rows: Iterable[_Cells], names: list[str], origin: dict[str, str], text_field: str
) -> Iterator[Record]:
    from lmstore.readers.records import first_step

    text_name = first_step(text_field, names)[0] or text_field
    by_number = text_field.isdecimal()
    for number, cells in rows:
        if len(names) > 1 and cells == names:
            continue
        # A table may have a margin of empty columns, which count only in a column's number.
        fields = {
            name or f"column{place}": cell
            for place, (name, cell) in enumerate(zip_longest(names, cells), 1)
            if cell is not None or (name and (by_number or name != f"column{place}"))
        }
        # Excel stores a text such as 1984 as a number.
        text = fields[text_name] = _shown(fields.get(text_name))
        yield Record(fields | (origin | fields), number, len(text) + 20 * len(fields))


FORMAT = Format("xlsx", (".xlsx", ".xlsm"), read, has_records=True, unit="row")
