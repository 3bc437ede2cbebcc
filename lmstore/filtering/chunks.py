"""Records on their way from a source to an output, a few thousand at a time."""

import pickle
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain, compress
from tempfile import TemporaryFile
from typing import IO, Any, Self

import pyarrow as pa

from lmstore.filtering.types import column_of
from lmstore.readers.columnar import records_in, values_in
from lmstore.runtime.arrays import Flags
from lmstore.runtime.scratch import scratch_root

_PREFIX = "record_"


@dataclass(frozen=True)
class Chunk:
    """Records in order, and the columns that have been worked out for them."""

    fields: list[dict[str, Any]] | pa.RecordBatch
    """As they were read. Dicts may differ from each other in their fields and types."""
    texts: pa.StringArray = None
    """Each record's text, until the results take its place."""
    results: dict[str, pa.Array] = field(default_factory=dict)
    annotated: bool = False
    """The texts bring their own sentences and tokens."""
    settled: bool = False
    """No later chunk has other fields."""

    def __len__(self) -> int:
        return len(self.fields)

    @property
    def names(self) -> list[str]:
        """Those of the records' own fields."""
        if isinstance(self.fields, list):
            return list(dict.fromkeys(chain.from_iterable(self.fields)))
        return self.fields.column_names

    def with_results(self, results: dict[str, pa.Array]) -> Self:
        return replace(self, texts=None, results=results)

    def where(self, kept: Flags) -> Self:
        # An empty list would not tell of the columns.
        own = self.fields if kept.any() else self.as_columns().fields
        return replace(
            self,
            fields=list(compress(own, kept)) if isinstance(own, list) else _kept(own, kept),
            results={name: column.filter(kept) for name, column in self.results.items()},
        )

    def renamed(self, names: dict[str, str]) -> Self:
        if not isinstance(self.fields, list):
            return replace(self, fields=self.fields.rename_columns([names[n] for n in self.names]))
        rows = [{names[name]: value for name, value in row.items()} for row in self.fields]
        return replace(self, fields=rows)

    def as_columns(self) -> Self:
        """With a null for each field that a record lacks."""
        if not isinstance(rows := self.fields, list):
            return self
        columns = {name: column_of([row.get(name) for row in rows]) for name in self.names}
        return replace(self, fields=pa.record_batch(columns))

    def own_records(self) -> list[dict[str, Any]]:
        return self.fields if isinstance(self.fields, list) else list(records_in(self.fields))

    def records(self) -> list[dict[str, Any]]:
        """Each record's own fields and then its results, as Python's values."""
        if not self.results:
            return self.own_records()
        results = records_in(pa.record_batch(self.results))
        return [own | added for own, added in zip(self.own_records(), results, strict=True)]

    def rows(self, names: Sequence[str]) -> Iterable[Sequence[Any]]:
        """The values of these fields and results, with None for a field that a record lacks."""
        own = self.fields
        if isinstance(own, list) or [*self.names, *self.results] != names:
            return [list(map(record.get, names)) for record in self.records()]
        return zip(*map(values_in, [*own.columns, *self.results.values()]), strict=True)


def chunks_of_tables(tables: Iterable[pa.Table]) -> Iterator[Chunk]:
    """For rows that are all lmstore's own, and all have the same columns."""
    for table in tables:
        columns = {name: table[name].combine_chunks() for name in table.column_names}
        yield Chunk(pa.record_batch(columns), settled=True)


def with_distinct_names(chunks: Iterable[Chunk], results: Sequence[str]) -> Iterator[Chunk]:
    """A record's own `tokens` becomes `record_tokens`, if one of the results has that name.

    Case is ignored, as it is in SQL.
    """
    renamed: dict[str, str] = {}
    taken: set[str] = set()
    for chunk in chunks:
        names = chunk.names
        for name in sorted(set(names) - renamed.keys(), key=lambda it: (it.lower() in results, it)):
            new = name
            while new.lower() in results or new in taken:
                new = _PREFIX + new
            renamed[name] = new
            taken.add(new)
        yield chunk.renamed(renamed) if any(renamed[name] != name for name in names) else chunk


class Spool:
    """Chunks that wait on disk, and can then be gone through any number of times."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._count = file, 0

    def add(self, chunk: Chunk) -> None:
        pickle.dump(chunk, self._file, pickle.HIGHEST_PROTOCOL)
        self._count += 1

    def __iter__(self) -> Iterator[Chunk]:
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self._count))


@contextmanager
def new_spool() -> Iterator[Spool]:
    with TemporaryFile(dir=scratch_root()) as file:
        yield Spool(file)


def _kept(batch: pa.RecordBatch, kept: Flags) -> pa.RecordBatch:
    try:
        return batch.filter(kept)
    except pa.ArrowNotImplementedError:
        # Arrow cannot filter views of strings.
        return pa.concat_batches([batch[:0], *(batch[row : row + 1] for row in kept.nonzero()[0])])
