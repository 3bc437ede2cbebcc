"""Parquet. Each row is a record."""

from collections.abc import Iterator
from typing import Any

from lmstore.readers.compression import open_seekable
from lmstore.readers.content import Content
from lmstore.readers.decoding import BLOCK, LONGEST_UNIT, too_long
from lmstore.readers.reading import ROWS_AT_ONCE, Batch, Format, Item, Reading
from lmstore.settings import Settings


def read(content: Content, reading: Reading, settings: Settings) -> Iterator[Item]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with open_seekable(content) as binary:
        metadata = pq.read_metadata(binary)
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        row_size = max(
            (group.total_byte_size // max(1, group.num_rows) for group in groups), default=0
        )
        if row_size > 4 * LONGEST_UNIT:
            raise too_long("a row")
        # Without a buffer, a whole row group is read at once. Spark's times need not fit in ns.
        file = pq.ParquetFile(
            binary,
            metadata=metadata,
            buffer_size=1 << 20,
            pre_buffer=False,
            coerce_int96_timestamp_unit="us",
        )
        # pandas saves an evenly spaced index as a description, and not as a column.
        indexes = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
        spaced = [each for each in indexes if isinstance(each, dict) and each["name"]]
        # A value that is repeated is stored once, so the sizes can say too little.
        largest = max(row_size, _first_row_size(file), 1)
        done = 0
        for batch in file.iter_batches(min(ROWS_AT_ONCE, BLOCK // largest + 1), use_threads=False):
            rows = range(done, done + len(batch))
            for index in spaced:
                if str(index["name"]) not in batch.column_names:
                    values = pa.array([index["start"] + row * index["step"] for row in rows])
                    batch = batch.append_column(str(index["name"]), values)
            yield Batch(batch, range(rows.start + 1, rows.stop + 1))
            done = rows.stop


def _first_row_size(file: Any) -> int:
    first = next(file.iter_batches(8, use_threads=False), None)
    return first.nbytes // len(first) if first else 0


FORMAT = Format("parquet", (".parquet", ".pq", ".parq"), read, has_records=True, unit="row")
