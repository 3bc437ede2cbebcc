"""Moves many rows in and out of DuckDB, as Arrow."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyConnection

ROW_GROUP = 122_880
_FLUSH_BYTES = 40_000_000


class _Once:
    """Hides the table's type, for DuckDB would scan it through pyarrow.dataset, which is slow to load."""

    def __init__(self, rows: pa.Table) -> None:
        self._rows = rows

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._rows.__arrow_c_stream__(requested_schema)


def insert(connection: DuckDBPyConnection, table: str, rows: pa.Table) -> None:
    connection.register("lm_incoming", _Once(rows))
    connection.execute(f"insert into {table} by name from lm_incoming")
    connection.unregister("lm_incoming")


def insert_records(
    connection: DuckDBPyConnection, table: str, records: Sequence[dict[str, Any]]
) -> None:
    if records:
        insert(connection, table, pa.Table.from_pylist(records))


def batches(
    connection: DuckDBPyConnection, query: str, rows: int = ROW_GROUP, parameters: Any = None
) -> Iterator[pa.RecordBatch]:
    yield from connection.sql(query, params=parameters).to_arrow_reader(rows)


def stored_words(connection: DuckDBPyConnection) -> pa.LargeStringArray:
    """The store's words by id. One that is no longer used is null."""
    stored = connection.sql("select word_id, word from lm_words").to_arrow_table()
    words = stored["word"].cast(pa.large_string()).combine_chunks()
    return words.take(np.argsort(stored["word_id"].to_numpy(), kind="stable"))


class Appender:
    """Inserts whole row groups, several at a time: DuckDB compresses those in parallel, and once."""

    def __init__(self, connection: DuckDBPyConnection, table: str) -> None:
        self._connection, self._table = connection, table
        self._waiting: list[pa.RecordBatch] = []

    def append(self, rows: pa.RecordBatch) -> None:
        self._waiting.append(rows)
        if sum(batch.nbytes for batch in self._waiting) > _FLUSH_BYTES:
            waiting = pa.Table.from_batches(self._waiting)
            whole_groups = len(waiting) - len(waiting) % ROW_GROUP or len(waiting)
            self._waiting = waiting[whole_groups:].to_batches()
            self._insert(waiting[:whole_groups])

    def flush(self) -> None:
        if self._waiting:
            self._insert(pa.Table.from_batches(self._waiting))
            self._waiting = []

    def _insert(self, rows: pa.Table) -> None:
        groups = [
            rows[start : start + ROW_GROUP].combine_chunks()
            for start in range(0, len(rows), ROW_GROUP)
        ]
        if groups:
            insert(self._connection, self._table, pa.concat_tables(groups))
