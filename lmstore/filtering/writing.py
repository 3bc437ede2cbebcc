"""Writes records as Parquet, JSON Lines or CSV."""

import io
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import IO, Any

import pyarrow as pa

from lmstore.cells import json_text, write_csv
from lmstore.errors import UsageError, check_choice
from lmstore.filtering.chunks import Chunk, new_spool
from lmstore.filtering.columns import Columns
from lmstore.readers.compression import compression_of, open_binary
from lmstore.readers.formats import extension_of

_ROW_GROUP_BYTES = 32_000_000
_MOST_WAITING = 20_000


def write_records(
    chunks: Iterable[Chunk],
    path: str | os.PathLike[str],
    replace: bool,
    made_from: Sequence[str | os.PathLike[str]],
) -> None:
    """In the format that the name says, whole or not at all, and never over what is being read."""
    from lmstore.storage.output import new_file

    name = os.fspath(path)
    extension = extension_of(name)
    check_choice("extension", extension, [".parquet", ".jsonl", ".csv"])
    if extension == ".parquet" and compression_of(name):
        raise UsageError(
            f"Parquet is compressed inside, and no program would read {name}: end it in .parquet"
        )
    if os.path.exists(name) and any(os.path.samefile(name, origin) for origin in made_from):
        raise UsageError(f"{name} is one of the files being read: name another file to write")
    with (
        new_file(name, replace, made_from) as unfinished,
        open_binary(str(unfinished), "wb") as file,
    ):
        if extension == ".parquet":
            _write_parquet(chunks, file)
        else:
            with io.TextIOWrapper(file, "utf-8", "backslashreplace", newline="") as text:
                (_write_csv if extension == ".csv" else write_json_lines)(chunks, text)


def write_json_lines(chunks: Iterable[Chunk], file: IO[str]) -> None:
    """Each record has the fields that it came with, and no others."""
    for chunk in chunks:
        file.write("\n".join([*map(json_text, chunk.records()), ""]))


@contextmanager
def as_rows(
    chunks: Iterable[Chunk], may_not_end: bool = False
) -> Iterator[tuple[list[str], Iterator[Sequence[Any]]]]:
    """The names of all columns, and the rows.

    If a later record could bring a new field, they all wait on disk until the last has been read.
    Records that `may_not_end` wait only for a while, and later fields then share one column.
    """
    remaining, count = iter(chunks), 0
    own: dict[str, None] = {}
    with new_spool() as spool:
        for chunk in remaining:
            own |= dict.fromkeys(chunk.names)
            spool.add(chunk)
            count += len(chunk)
            if chunk.settled or (may_not_end and count > _MOST_WAITING):
                break
        names = [*own, *chunk.results]
        chunks = chain(spool, remaining)
        if chunk.settled or not may_not_end or count <= _MOST_WAITING:
            yield names, (row for chunk in chunks for row in chunk.rows(names))
        else:
            records = (record for chunk in chunks for record in chunk.records())
            yield [*names, "other_fields"], (_with_rest(record, names) for record in records)


def _with_rest(record: dict[str, Any], names: list[str]) -> list[Any]:
    return [*(record.pop(name, None) for name in names), record or None]


def _write_csv(chunks: Iterable[Chunk], file: IO[str]) -> None:
    with as_rows(chunks) as (names, rows):
        write_csv(file, names, rows)


def _write_parquet(chunks: Iterable[Chunk], file: IO[bytes]) -> None:
    import pyarrow.parquet as pq

    columns = Columns()
    with new_spool() as spool:
        for chunk in chunks:
            spool.add(columns.learn(chunk))
        batches = columns.batches(spool)
        first = next(batches)
        with pq.ParquetWriter(file, first.schema) as writer:
            for group in _row_groups(chain([first], batches)):
                writer.write_table(group)


def _row_groups(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    group, size = [], 0
    for batch in filter(len, batches):
        group.append(batch)
        if (size := size + batch.nbytes) > _ROW_GROUP_BYTES:
            yield pa.Table.from_batches(group)
            group, size = [], 0
    if group:
        yield pa.Table.from_batches(group)
