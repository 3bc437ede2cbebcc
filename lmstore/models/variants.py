"""Other counts than the stored ones, such as those under a vocabulary limit or without a fold.

Each variant has a session of its own, in which it stands in for the stored counts from the start.
So no session, and no model that holds one, ever changes its meaning.
"""

import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import pyarrow as pa
from duckdb import DuckDBPyConnection

from lmstore.counting.tables import count_temporarily, create_counts, fill_counts
from lmstore.runtime.workspace import Workspace
from lmstore.schema.tally import Tally
from lmstore.storage.connection import another_session


def recounted_session(
    connection: DuckDBPyConnection,
    sentences: Iterable[pa.RecordBatch],
    order: int,
    workspace: Workspace,
) -> DuckDBPyConnection:
    """A new session, whose counts are those of these sentences. They go when it closes."""
    session = another_session(connection)
    count_temporarily(session, "recounted", sentences, order, workspace)
    return _with_counts(session, order, "from recounted_{}".format)


def derived_session(
    connection: DuckDBPyConnection, order: int, rows: Callable[[int], str]
) -> DuckDBPyConnection:
    """A new session, whose counts of each length are the rows of a query."""
    return _with_counts(another_session(connection), order, rows)


@contextmanager
def shared_counts(
    connection: DuckDBPyConnection,
    sentences: Iterable[pa.RecordBatch],
    order: int,
    workspace: Workspace,
    tally: Tally,
) -> Iterator[str]:
    """Counts into tables that several sessions can derive theirs from. Gives the tables' prefix."""
    database = f"counts_{uuid.uuid4().hex}"
    prefix = f"{database}.counts"
    with another_session(connection) as session:
        session.execute(f"attach ':memory:' as {database}")
        try:
            create_counts(session, prefix, order, tally)
            fill_counts([session], prefix, sentences, order, workspace, tally)
            yield prefix
        finally:
            session.execute(f"detach {database}")


def _with_counts(
    session: DuckDBPyConnection, order: int, rows: Callable[[int], str]
) -> DuckDBPyConnection:
    for n in range(1, order + 1):
        session.execute(f"create temp view lm_counts_{n} as {rows(n)}")
        session.execute(f"create temp macro lm_ngrams_{n}() as table from lm_counts_{n}")
    session.execute("create temp table lm_count_classes as from lm_classify_counts()")
    return session
