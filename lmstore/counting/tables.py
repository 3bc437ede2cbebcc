"""Fills a set of count tables from sentences in the token stream."""

from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa
from duckdb import DuckDBPyConnection

from lmstore.counting.counter import count_ngrams
from lmstore.runtime.workspace import Workspace
from lmstore.schema.tally import BY_SPLIT, Tally, word_columns
from lmstore.storage.bulk import Appender, batches
from lmstore.storage.connection import value

_SENTENCES_PER_BATCH = 30_000


def sentences_in(connection: DuckDBPyConnection, relation: str) -> Iterator[pa.RecordBatch]:
    yield from batches(
        connection, f"select split_id, word_ids from {relation}", _SENTENCES_PER_BATCH
    )


def create_counts(session: DuckDBPyConnection, prefix: str, order: int, tally: Tally) -> None:
    """Empty count tables outside the store. The prefix begins with their database."""
    for suffix, (n, counts) in tally.tables(order).items():
        columns = [f"{word} integer" for word in word_columns(n)]
        columns += [f"{count} uinteger" for count in counts]
        kind = "temp table" if prefix.startswith("temp.") else "table"
        session.execute(f"create or replace {kind} {prefix}_{suffix} ({', '.join(columns)})")


def fill_counts(
    sessions: Sequence[DuckDBPyConnection],
    prefix: str,
    sentences: Iterable[pa.RecordBatch],
    order: int,
    workspace: Workspace,
    tally: Tally = BY_SPLIT,
) -> None:
    """Counts the sentences into the empty count tables whose names have this prefix."""
    vocabulary_size = value(sessions[0], "select max(word_id) + 1 from lm_words")
    with Appender(sessions, workspace.budget.threads) as appender:
        for suffix, rows in count_ngrams(sentences, order, vocabulary_size, tally, workspace):
            appender.append(f"{prefix}_{suffix}", rows)


def count_temporarily(
    connection: DuckDBPyConnection,
    prefix: str,
    sentences: Iterable[pa.RecordBatch],
    order: int,
    workspace: Workspace,
    tally: Tally = BY_SPLIT,
) -> None:
    """The same into temporary tables, which only this connection sees."""
    create_counts(connection, f"temp.{prefix}", order, tally)
    for name in (f"{prefix}_{n}" for n in range(2, order + 1)):
        connection.execute(
            f"create or replace temp view {name} as "
            f"from lm_count_rows('{name}_more', '{name}_once')"
        )
    fill_counts([connection], prefix, sentences, order, workspace, tally)
