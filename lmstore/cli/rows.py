"""Prints rows in each format. Only the table and the paper formats round."""

import csv
import json
import re
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date
from decimal import Decimal
from enum import StrEnum
from itertools import chain, islice
from typing import Any

from lmstore.cli.terminal import end_progress
from lmstore.display import latex, markdown, plain, readable

Rows = Iterator[Sequence[Any]]

_ROWS_AT_ONCE = 2_000
_WIDEST_PADDING = 80
_FORMULA = re.compile(r"[\t\r\n]|\s*[-=+@＝＋－＠]\s*\S")
"""What a spreadsheet would run. A sign needs something after it to be a formula."""
_INERT = re.compile(r"-+|[-+]?[0-9]+(\.[0-9]+)?")
"""Dashes and signed numbers, which start like a formula but are none."""
_NEEDS_QUOTES = re.compile('[\t\r\n]|^"')


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    TSV = "tsv"
    JSON = "json"
    MARKDOWN = "markdown"
    LATEX = "latex"


def print_relation(relation: Any, format: Format) -> None:
    if relation is not None:
        print_rows(relation.columns, relation.iter_rows(), format)


def print_tables(tables: Iterable[Any], format: Format) -> None:
    """Arrow tables with the same columns; at least one."""
    remaining = iter(tables)
    first = next(remaining)
    rows = (
        row
        for table in chain([first], remaining)
        for row in zip(*(column.to_pylist() for column in table.columns), strict=True)
    )
    print_rows(first.column_names, rows, format)


def print_records(records: Sequence[Mapping[str, Any]], format: Format) -> None:
    print_rows(
        list(records[0]) if records else [], (list(record.values()) for record in records), format
    )


def print_rows(columns: list[str], rows: Rows, format: Format) -> None:
    # Errors mostly come with the first rows, and should come before any output.
    first = list(islice(rows, _ROWS_AT_ONCE))
    end_progress()
    if format == Format.TABLE:
        _print_table(columns, first, rows)
    else:
        _PRINTERS[format](columns, chain(first, rows))


def _print_table(columns: list[str], first: list[Sequence[Any]], rest: Rows) -> None:
    """The first rows set the widths, so that a long result streams."""
    numeric = [any(_is_number(row[place]) for row in first) for place in range(len(columns))]
    widths = [
        min(_WIDEST_PADDING, max(_width(readable(cell)) for cell in cells))
        for cells in zip(columns, *first, strict=True)
    ]

    def line(row: Sequence[Any]) -> str:
        cells = (
            (text := readable(cell), " " * (width - _width(text)))
            for cell, width in zip(row, widths, strict=True)
        )
        return (
            "  ".join(
                pad + text if right else text + pad
                for (text, pad), right in zip(cells, numeric, strict=True)
            ).rstrip()
            + "\n"
        )

    _write(map(line, chain([columns, ["─" * width for width in widths]], first, rest)))


def _print_json(columns: list[str], rows: Rows) -> None:
    # A repeated column name would lose a value.
    names = [
        name if columns.index(name) == place else f"{name}_{place}"
        for place, name in enumerate(columns)
    ]
    encode = json.JSONEncoder(ensure_ascii=False, default=_json_fallback).encode
    objects = (encode(dict(zip(names, map(plain, row), strict=True))) for row in rows)
    _write(
        chain(
            ["["], (f"{',' * bool(place)}\n{text}" for place, text in enumerate(objects)), ["\n]\n"]
        )
    )


def _print_csv(columns: list[str], rows: Rows) -> None:
    def safe(value: Any) -> Any:
        if isinstance(value, str):
            return f"'{value}" if _FORMULA.match(value) and not _INERT.fullmatch(value) else value
        return _exact(value)

    writer = csv.writer(sys.stdout)
    writer.writerows(map(safe, row) for row in chain([columns], rows))


def _print_tsv(columns: list[str], rows: Rows) -> None:
    def cell(value: Any) -> str:
        text = value if type(value) is str else _exact(value)
        return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text

    _write("\t".join(map(cell, row)) + "\n" for row in chain([columns], rows))


def _print_markdown(columns: list[str], rows: Rows) -> None:
    lines = chain(
        [map(markdown, columns), ["---"] * len(columns)], (map(markdown, row) for row in rows)
    )
    _write(f"| {' | '.join(cells)} |\n" for cells in lines)


def _print_latex(columns: list[str], rows: Rows) -> None:
    def line(row: Sequence[Any]) -> str:
        # The braces keep a leading * from being read as part of the line end before it.
        return re.sub(r"^\*", "{*}", " & ".join(map(latex, row))) + " \\\\\n"

    opening = [f"\\begin{{tabular}}{{{'l' * len(columns)}}}\n\\hline\n", line(columns), "\\hline\n"]
    _write(chain(opening, map(line, rows), ["\\hline\n\\end{tabular}\n"]))


_PRINTERS: dict[Format, Callable[[list[str], Rows], None]] = {
    Format.JSON: _print_json,
    Format.CSV: _print_csv,
    Format.TSV: _print_tsv,
    Format.MARKDOWN: _print_markdown,
    Format.LATEX: _print_latex,
}


def _write(texts: Iterator[str]) -> None:
    while block := "".join(islice(texts, _ROWS_AT_ONCE)):
        sys.stdout.write(block)


def _exact(value: Any) -> str:
    if isinstance(value, list | dict | tuple | bool):
        return json.dumps(plain(value), ensure_ascii=False, default=_json_fallback)
    return "" if value is None else str(value)


def _json_fallback(value: Any) -> Any:
    if isinstance(value, Decimal):
        return int(value) if value == int(value) else float(value)
    return value.isoformat() if isinstance(value, date) else str(value)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    marks = sum(unicodedata.category(each) in ("Mn", "Me", "Cf") for each in text)
    return len(text) - marks + sum(unicodedata.east_asian_width(each) in "WF" for each in text)
