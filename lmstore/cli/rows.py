"""Prints rows in each format. Only the table and the paper formats round."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from enum import StrEnum
from itertools import chain, islice
from typing import Any

from lmstore.cells import exact, json_text, write_csv
from lmstore.cli.terminal import end_progress
from lmstore.display import latex, markdown, readable

Rows = Iterator[Sequence[Any]]

_ROWS_AT_ONCE = 2_000
_WIDEST_PADDING = 80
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


def print_objects(records: Iterator[Mapping[str, Any]]) -> None:
    """As a JSON array. They need not all have the same fields."""
    first = list(islice(records, 1))
    end_progress()
    objects = enumerate(map(json_text, chain(first, records)))
    _write(chain(["["], (f"{',' * bool(place)}\n{text}" for place, text in objects), ["\n]\n"]))


def print_rows(columns: list[str], rows: Rows, format: Format) -> None:
    # Errors mostly come with the first rows, and should come before any output.
    first = list(islice(rows, _ROWS_AT_ONCE))
    end_progress()
    if format == Format.TABLE:
        _print_table(columns, first, rows)
    else:
        _PRINTERS[format](columns, chain(first, rows))


def _print_table(columns: list[str], first: list[Sequence[Any]], rest: Rows) -> None:
    """The first rows set the widths, so that a long result streams.

    Rich's own tables do not, and take 1.8 s for 10,000 rows, where this takes 0.04.
    """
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
    print_objects(dict(zip(names, row, strict=True)) for row in rows)


def _print_csv(columns: list[str], rows: Rows) -> None:
    write_csv(sys.stdout, columns, rows)


def _print_tsv(columns: list[str], rows: Rows) -> None:
    def cell(value: Any) -> str:
        text = value if type(value) is str else exact(value)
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


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
