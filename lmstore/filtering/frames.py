"""Records that are in no file: frames, tables, columns, lists and a database's rows."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import pyarrow as pa

from lmstore.readers.decoding import BLOCK
from lmstore.readers.reading import ROWS_AT_ONCE, BadRecord, Batch, Note, Part, Reading
from lmstore.readers.records import Records, checked


def records_in_memory(given: Any, reading: Reading) -> Iterator[Records | Part | BadRecord | Note]:
    if hasattr(given, "itertuples"):
        given = _of_pandas(given)
    elif hasattr(given, "to_arrow"):
        given = given.to_arrow()
    if isinstance(given, pa.Array | pa.ChunkedArray):
        given = pa.table({"text": given})
    if hasattr(given, "__arrow_c_stream__") and not hasattr(given, "dtype"):
        stream = pa.RecordBatchReader.from_stream(given)
        # A table with no rows still has its columns.
        yield Records(pa.RecordBatch.from_pylist([], stream.schema), pa.array([], pa.string()), [])
        groups = _smaller(stream)
    else:
        rest = iter([given] if isinstance(given, str) else given)
        groups = iter(lambda: list(islice(rest, ROWS_AT_ONCE // 10)), [])
    yield from checked(_numbered(groups), reading, "row")


def with_bytes(row: dict[str, Any]) -> dict[str, Any]:
    """Some database drivers give views of memory in place of bytes."""
    return {name: bytes(v) if isinstance(v, memoryview) else v for name, v in row.items()}


def _smaller(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        step = min(ROWS_AT_ONCE, len(batch) * BLOCK // (batch.nbytes + 1) + 1)
        for start in range(0, len(batch), step):
            # It is copied, since a slice would take its whole table with it into a spool.
            yield pa.concat_batches([batch[start : start + step]])


def _numbered(groups: Iterable[Any]) -> Iterator[Batch]:
    first = 1
    for rows in groups:
        yield Batch(rows, range(first, first + len(rows)))
        first += len(rows)


def _of_pandas(frame: Any) -> pa.Table | list[dict[str, Any]]:
    if named := [name for name in frame.index.names if name and name not in frame.columns]:
        frame = frame.reset_index(named)
    frame = frame.rename(columns=str)
    try:
        return pa.table([pa.array(column) for _, column in frame.items()], list(frame.columns))
    except (pa.ArrowException, OverflowError):
        # Arrow refuses the columns of mixed types that pandas allows.
        return frame.astype(object).where(frame.notna(), None).to_dict("records")
