"""Moves many rows in and out of DuckDB, as Arrow."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import cycle
from typing import Any, Self

import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyConnection

ROW_GROUP = 122_880
_ENOUGH_BYTES = 24_000_000

_Writer = tuple[DuckDBPyConnection, ThreadPoolExecutor]


class _Once:
    """Hides a table's type, or DuckDB would scan it through pyarrow.dataset, slow to load."""

    def __init__(self, rows: pa.Table) -> None:
        self._rows = rows

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._rows.__arrow_c_stream__(requested_schema)


def register(connection: DuckDBPyConnection, name: str, rows: pa.Table) -> None:
    connection.register(name, _Once(rows))


def insert(connection: DuckDBPyConnection, table: str, rows: pa.Table) -> None:
    register(connection, "lm_incoming", rows)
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
    """Appends to tables in the background, so that the next rows are made while DuckDB compresses.

    It inserts whole row groups, which DuckDB writes once and in parallel. An insert ends on one
    thread, so with several sessions the tables are shared out among them. No session may be used
    for anything else from the first `append` until the appender is closed.
    """

    def __init__(self, sessions: Sequence[DuckDBPyConnection], threads: int) -> None:
        self._writers = [(session, ThreadPoolExecutor(1)) for session in sessions]
        turns = cycle(self._writers)
        self._writer_of: dict[str, _Writer] = defaultdict(lambda: next(turns))
        self._enough_rows = ROW_GROUP * max(4, min(threads, 16))
        self._waiting: dict[str, pa.Table] = {}
        self._under_way: deque[Future[None]] = deque()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        try:
            if error_type is None:
                self.flush()
                for pending in self._under_way:
                    pending.result()
        finally:
            for _session, thread in self._writers:
                thread.shutdown()

    def append(self, table: str, batch: pa.RecordBatch) -> None:
        rows = pa.Table.from_batches([batch])
        if table in self._waiting:
            rows = pa.concat_tables([self._waiting[table], rows])
        if len(rows) >= self._enough_rows or rows.nbytes > _ENOUGH_BYTES:
            whole_groups = len(rows) - len(rows) % ROW_GROUP or len(rows)
            self._send(table, rows[:whole_groups])
            rows = rows[whole_groups:]
        self._waiting[table] = rows

    def flush(self) -> None:
        while self._waiting:
            self._send(*self._waiting.popitem())

    def _send(self, table: str, rows: pa.Table) -> None:
        starts = range(0, len(rows), ROW_GROUP)
        if groups := [rows[start : start + ROW_GROUP].combine_chunks() for start in starts]:
            session, thread = self._writer_of[table]
            self._under_way.append(thread.submit(insert, session, table, pa.concat_tables(groups)))
        while len(self._under_way) > 2:
            self._under_way.popleft().result()
