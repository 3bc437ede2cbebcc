"""Arrow's batches and Parquet files as records."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from lmstore.errors import UnreadableSource
from lmstore.readers.decoding import BLOCK, LONGEST_UNIT, too_long
from lmstore.readers.formats import open_binary

ROWS_AT_ONCE = 10_000


def records_in(batch: pa.RecordBatch) -> Iterator[dict[str, Any]]:
    names = [name for name in batch.column_names if not name.startswith("__index_level_")]
    columns = [_values(name, batch[name]) for name in names]
    return (dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True))


def parquet_records(path: str) -> Iterator[dict[str, Any]]:
    import pyarrow.parquet as pq

    with open_binary(path) as binary:
        file = pq.ParquetFile(binary)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        row_size = max(
            (group.total_byte_size // max(1, group.num_rows) for group in groups), default=0
        )
        if row_size > 4 * LONGEST_UNIT:
            raise too_long("a row")
        # pandas saves an evenly spaced index as a description, and not as a column.
        indexes = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
        spaced = [each for each in indexes if isinstance(each, dict) and each["name"]]
        batches = file.iter_batches(
            min(ROWS_AT_ONCE, BLOCK // max(1, row_size) + 1), use_threads=False
        )
        for row, record in enumerate(record for batch in batches for record in records_in(batch)):
            for index in spaced:
                record.setdefault(str(index["name"]), index["start"] + row * index["step"])
            yield record


def _values(name: str, column: pa.Array) -> list[Any]:
    # Python's times stop at microseconds.
    if getattr(column.type, "unit", None) == "ns":
        kind = column.type
        coarser = (
            pa.timestamp("us", kind.tz)
            if pa.types.is_timestamp(kind)
            else (pa.duration if pa.types.is_duration(kind) else pa.time64)("us")
        )
        column = column.cast(coarser, safe=False)
    try:
        return column.to_pylist()
    except (OverflowError, ValueError) as error:
        raise UnreadableSource(
            f"the column {name!r} holds a {column.type} value that is out of range or not valid: "
            "save the column as text, or leave it out"
        ) from error
