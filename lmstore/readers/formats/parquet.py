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
        # Without a buffer, a whole row group is read at once.
        options = {"metadata": metadata, "buffer_size": 1 << 16, "pre_buffer": False}
        # Spark's times need not fit in nanoseconds.
        file = pq.ParquetFile(binary, coerce_int96_timestamp_unit="us", **options)
        strings = [each.path for each in file.schema if each.physical_type == "BYTE_ARRAY"]
        encoded = pq.ParquetFile(binary, read_dictionary=strings, **options)
        # pandas saves an evenly spaced index as a description, and not as a column.
        indexes = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
        spaced = [each for each in indexes if isinstance(each, dict) and each["name"]]
        done = 0
        for batch in file.iter_batches(_rows_at_once(encoded, strings), use_threads=False):
            rows = range(done, done + len(batch))
            for index in spaced:
                if str(index["name"]) not in batch.column_names:
                    values = pa.array([index["start"] + row * index["step"] for row in rows])
                    batch = batch.append_column(str(index["name"]), values)
            yield Batch(batch, range(rows.start + 1, rows.stop + 1))
            done = rows.stop


def _rows_at_once(encoded: Any, strings: list[str]) -> int:
    """A value that is repeated is stored once, so a row group's own size can say too little."""
    import pyarrow as pa
    import pyarrow.compute as pc

    count = ROWS_AT_ONCE
    for number in range(encoded.num_row_groups):
        group = encoded.metadata.row_group(number)
        usual = group.total_byte_size // max(1, group.num_rows)
        if usual > 4 * LONGEST_UNIT:
            raise too_long("a row")
        first = next(encoded.iter_batches(1, [number], strings, use_threads=False), None)
        longest = sum(
            pc.max(pc.binary_length(column.dictionary)).as_py() or 0
            for column in (first.columns if first else [])
            if pa.types.is_dictionary(column.type)
        )
        count = min(count, BLOCK // max(1, usual) + 1, 4 * BLOCK // max(1, longest) + 1)
    return count


FORMAT = Format("parquet", (".parquet", ".pq", ".parq"), read, has_records=True, unit="row")
