"""The header of a table that people wrote or exported: CSV, TSV or a worksheet."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from lmstore.errors import UnreadableSource
from lmstore.readers.fields import field_named, listed
from lmstore.readers.reading import Note, Reading

HEAD_ROWS = 100
"""The header is among this many first rows."""
MOST_COLUMNS = 20_000
SKIPPED_TITLE = Note("Title or comment rows above a header were skipped.")
_BY_POSITION = Note("The first row was taken for a header. If it is a record, pass --no-header.")


class Row(NamedTuple):
    """A row that is not blank."""

    line: int
    cells: Sequence[str]


class Header(NamedTuple):
    names: list[str]
    skipped: int
    """How many of the rows are not records."""
    notes: list[Note]


def header_of(rows: Sequence[Row], reading: Reading) -> Header | None:
    """None if the first rows have no header that shows where the text is."""
    if max(len(row.cells) for row in rows) > MOST_COLUMNS:
        raise UnreadableSource(
            f"it has more than the limit of {MOST_COLUMNS:,} columns: keep only those you need"
        )
    wanted = reading.text_field
    if reading.no_header:
        return _numbered(rows, wanted)
    if wanted.isdecimal() and not _names_by_number(rows[0].cells, wanted):
        place = _first_full_row(rows)
        names = _names(rows[place])
        if not 0 < int(wanted) <= len(names) or not all(map(_is_like_a_name, names)):
            return None
        # A class label looks like a name, but it comes again below.
        below = (zip(names, row.cells, strict=False) for row in rows[place + 1 :])
        if any(name == cell for row in below for name, cell in row):
            return None
        return Header(names, place + 1, [_BY_POSITION] + [SKIPPED_TITLE] * (place > 0))
    found = _row_that_names(wanted, rows)
    if found is None:
        return None
    return Header(_names(rows[found]), found + 1, [SKIPPED_TITLE] * (found > 0))


def no_text_column(rows: Sequence[Row], reading: Reading) -> UnreadableSource:
    line, cells = rows[_first_full_row(rows)]
    wanted, fields = reading.text_field, listed(cell.strip() for cell in cells)
    if reading.no_header:
        return UnreadableSource(
            f"with --no-header, --text-field is the number of a column, from 1 to {len(cells)}, "
            f"not {wanted!r}: the first row is {fields}"
        )
    if wanted.isdecimal() and 0 < int(wanted) <= len(cells):
        return UnreadableSource(
            f"line {line} does not look like a header ({fields}): pass --no-header if it is a "
            "record, or else give --text-field the column's name"
        )
    return UnreadableSource(
        f"the header (line {line}) has no field {wanted!r}; its fields are {fields}: name one "
        "with --text-field, or pass --no-header and a column's number if there is no header"
    )


def usual_width(rows: Sequence[Row]) -> int:
    widths = Counter(len(row.cells) for row in rows if not is_comment(row)) or Counter([1])
    return max(widths, key=lambda width: (widths[width], width))


def is_comment(row: Row) -> bool:
    return row.cells[0].lstrip().startswith(("#", "```"))


def _numbered(rows: Sequence[Row], wanted: str) -> Header | None:
    width = usual_width(rows)
    names = [f"column{place}" for place in range(1, width + 1)]
    if width == 1 and wanted == "text":
        names = [wanted]
    if not (field_named(wanted, names) or (wanted.isdecimal() and 0 < int(wanted) <= width)):
        return None
    first = next(place for place, row in enumerate(rows) if len(row.cells) >= width)
    titles = rows[:first]
    is_apart = titles and titles[-1].line < rows[first].line - 1
    skipped = first if is_apart or all(map(is_comment, titles)) else 0
    return Header(names, skipped, [SKIPPED_TITLE] * (skipped > 0))


def _row_that_names(wanted: str, rows: Sequence[Row]) -> int | None:
    def names_it(row: Row) -> bool:
        return field_named(wanted, [cell.strip() for cell in row.cells]) is not None

    for place, row in enumerate(rows):
        if not names_it(row):
            continue
        # A title or a comment may use the word too, and then the real header follows.
        following = next((each for each in rows[place + 1 :] if not is_comment(each)), None)
        if following and names_it(following) and following.cells != row.cells:
            is_apart = is_comment(row) or (
                rows[place + 1] is following and following.line > row.line + 1
            )
            if is_apart or len(following.cells) > len(row.cells) == 1:
                continue
        return place if _follows_titles(rows[:place], row) else None
    return None


def _follows_titles(above: Sequence[Row], header: Row) -> bool:
    """Otherwise the row is a record that happens to hold the word, in a table without a header."""
    if not above or above[-1].line < header.line - 1:
        return True
    return all(is_comment(row) or _filled(row) < _filled(header) for row in above) or (
        len(above) <= 3 and _filled(above[-1]) < max(2, _filled(header))
    )


def _first_full_row(rows: Sequence[Row]) -> int:
    least = min(2, usual_width(rows))
    full = (p for p, row in enumerate(rows) if _filled(row) >= least and not is_comment(row))
    return next(full, 0)


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row.cells)


def _names_by_number(cells: Sequence[str], wanted: str) -> bool:
    """Whether a number is a column's name, as pandas' 0, 1, 2 are, or a year."""
    numbers = [cell.strip() for cell in cells if cell.strip().isdecimal()]
    if wanted not in numbers:
        return False
    counts_up = len(numbers) > 1 and numbers == [str(n) for n in range(len(numbers))]
    return counts_up or not 0 < int(wanted) <= len(cells)


def _is_like_a_name(cell: str) -> bool:
    return bool(re.fullmatch(r"[^\W\d][\w.#/()%:-]*(?: [\w#/()%-]+){0,2}(?<!\.)", cell))


def _names(header: Row) -> list[str]:
    names = [cell.strip() for cell in header.cells]
    while not names[-1]:
        names.pop()
    names = [name or f"column{place}" for place, name in enumerate(names, 1)]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise UnreadableSource(
            f"the header at line {header.line} has a name twice, {twice[0][:40]!r}: rename one"
        )
    return names
