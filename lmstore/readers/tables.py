"""Any source as Arrow batches, for the commands that give records back with more columns."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import pyarrow as pa

from lmstore.readers.columnar import batch_of
from lmstore.readers.content import Content
from lmstore.readers.documents import contents_of
from lmstore.readers.reading import ROWS_AT_ONCE, BadRecord, Batch, Note, Part, Reading
from lmstore.readers.records import Records, checked
from lmstore.settings import Settings


class Table(NamedTuple):
    """Records in order. Formats without a schema may have other columns in the next table."""

    fields: pa.RecordBatch
    """Every field at its own type, the text field too."""
    text: pa.StringArray
    """Each record's text, as an ingest would read it."""
    bad_records: list[BadRecord]
    """Those that were skipped since the table before."""


def read_tables(content: Content, reading: Reading) -> Iterator[Table]:
    """A format without records gives one for each line of its text that is not blank."""
    return _tables(contents_of(content, reading, Settings(segment="lines")))


def tables_of_batches(batches: Iterable[pa.RecordBatch], reading: Reading) -> Iterator[Table]:
    """For records that are in no file, such as a data frame's."""
    return _tables(checked(_numbered(batches), reading, "row"))


def _numbered(batches: Iterable[pa.RecordBatch]) -> Iterator[Batch]:
    first = 1
    for batch in batches:
        for start in range(0, len(batch), ROWS_AT_ONCE):
            rows = batch[start : start + ROWS_AT_ONCE]
            yield Batch(rows, range(first, first + len(rows)))
            first += len(rows)


def _tables(found: Iterable[Records | Part | BadRecord | Note]) -> Iterator[Table]:
    skipped: list[BadRecord] = []
    for item in found:
        if isinstance(item, BadRecord):
            skipped.append(item)
        elif isinstance(item, Records):
            fields = batch_of(item.rows) if isinstance(item.rows, list) else item.rows
            yield Table(fields, item.texts, skipped)
            skipped = []
        elif isinstance(item, Part) and item.text.strip():
            text = pa.array(filter(str.strip, item.text.split("\n")), pa.string())
            yield Table(pa.record_batch({"text": text}), text, skipped)
            skipped = []
    if skipped:
        yield Table(pa.record_batch({}), pa.array([], pa.string()), skipped)
