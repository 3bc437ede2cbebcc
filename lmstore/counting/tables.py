"""Fills a set of count tables from sentences in the token stream."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
from duckdb import DuckDBPyConnection

from lmstore.counting.counter import count_ngrams, table_suffixes
from lmstore.runtime.workspace import Workspace
from lmstore.storage.bulk import Appender, batches
from lmstore.storage.connection import value

_SENTENCES_PER_BATCH = 30_000


def sentences_in(connection: DuckDBPyConnection, relation: str) -> Iterator[pa.RecordBatch]:
    yield from batches(
        connection, f"select split_id, word_ids from {relation}", _SENTENCES_PER_BATCH
    )


def fill_counts(
    connection: DuckDBPyConnection,
    prefix: str,
    sentences: Iterable[pa.RecordBatch],
    order: int,
    workspace: Workspace,
) -> None:
    """Counts the sentences into the empty count tables whose names have this prefix."""
    vocabulary_size = value(connection, "select max(word_id) + 1 from lm_words")
    with Appender(connection, workspace.budget.threads) as appender:
        for suffix, rows in count_ngrams(sentences, order, vocabulary_size, workspace):
            appender.append(f"{prefix}_{suffix}", rows)


def count_temporarily(
    connection: DuckDBPyConnection,
    prefix: str,
    sentences: Iterable[pa.RecordBatch],
    order: int,
    workspace: Workspace,
) -> None:
    """The same into temporary tables, which only this connection sees."""
    for suffix in table_suffixes(order):
        connection.execute(
            f"create or replace temp table {prefix}_{suffix} as from "
            f"store.lm_counts_{suffix} limit 0"
        )
    for name in (f"{prefix}_{n}" for n in range(2, order + 1)):
        connection.execute(
            f"create or replace temp view {name} as from lm_count_rows('{name}_more', "
            f"'{name}_once')"
        )
    fill_counts(connection, prefix, sentences, order, workspace)


def refresh_count_classes(connection: DuckDBPyConnection) -> None:
    connection.execute(
        "delete from lm_count_classes; insert into lm_count_classes from lm_classify_counts()"
    )
