"""Reads and writes the records of runs and batches, through their SQLAlchemy tables.

Loading SQLAlchemy takes 0.15 s, a third of a small ingest and most of a small query. So
those read their settings and sources in plain SQL, and never import this.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from duckdb import DuckDBPyConnection, DuckDBPyRelation
from sqlalchemy import ClauseElement, Table
from sqlalchemy.engine.default import DefaultDialect
from sqlalchemy.sql.compiler import SQLCompiler

from lmstore.storage.connection import records_of

_DIALECT = DefaultDialect(paramstyle="qmark")


def relation(session: DuckDBPyConnection, query: ClauseElement) -> DuckDBPyRelation:
    sql, values = _compiled(query)
    return session.sql(sql, params=values)


def read(session: DuckDBPyConnection, query: ClauseElement) -> list[dict[str, Any]]:
    return records_of(relation(session, query))


def execute(session: DuckDBPyConnection, statement: ClauseElement) -> None:
    session.execute(*_compiled(statement))


def add(session: DuckDBPyConnection, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
    for row in rows:
        execute(session, table.insert().values(row))


def _compiled(statement: ClauseElement) -> tuple[str, list[Any]]:
    """An engine would open a session of its own, which sees no temporary table of the caller's."""
    compiled = SQLCompiler(_DIALECT, statement)
    return str(compiled), [compiled.params[name] for name in compiled.positiontup or ()]
