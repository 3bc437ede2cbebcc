"""One type for each field, when records differ in their fields and types."""

from collections.abc import Iterable, Iterator

import pyarrow as pa

from lmstore.filtering.chunks import Chunk
from lmstore.filtering.types import converted, widest


class Columns:
    """Learns the columns of some chunks, and then gives every chunk all of them.

    A field takes the type that holds all of its values. If there is none, it becomes JSON.
    """

    def __init__(self) -> None:
        self._types: dict[str, set[pa.DataType]] = {}

    def learn(self, chunk: Chunk) -> Chunk:
        """Returns the chunk in the form that `batches` takes."""
        chunk = chunk.as_columns()
        for name, column in _own_columns(chunk).items():
            self._types.setdefault(name, set()).add(column.type)
        return chunk

    def batches(self, chunks: Iterable[Chunk]) -> Iterator[pa.RecordBatch]:
        """Goes through the chunks twice if a field has had several types."""
        types = {name: widest(found) for name, found in self._types.items()}
        doubtful = {name for name, found in self._types.items() if len(found - {pa.null()}) > 1}
        for chunk in chunks if doubtful else ():
            for name, column in _own_columns(chunk).items():
                if name in doubtful and types[name] != pa.json_():
                    try:
                        converted(column, types[name])
                    except pa.ArrowException:
                        types[name] = pa.json_()
        for chunk in chunks:
            own = _own_columns(chunk)
            columns = {
                name: converted(own.get(name, pa.nulls(len(chunk))), kind)
                for name, kind in types.items()
            }
            yield pa.record_batch(columns | chunk.results)


def table_of(chunks: Iterable[Chunk]) -> pa.Table:
    columns = Columns()
    return pa.Table.from_batches(columns.batches(list(map(columns.learn, chunks))))


def _own_columns(chunk: Chunk) -> dict[str, pa.Array]:
    assert isinstance(chunk.fields, pa.RecordBatch)
    return dict(zip(chunk.names, chunk.fields.columns, strict=True))
