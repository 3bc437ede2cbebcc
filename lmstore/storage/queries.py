"""Runs a user's own SQL."""

from typing import Any

import duckdb
from duckdb import DuckDBPyConnection, DuckDBPyRelation

from lmstore.errors import LmstoreError

_WRITES_FILES = {"ATTACH", "DETACH", "COPY", "COPY_DATABASE", "EXPORT"}


def run_query(
    connection: DuckDBPyConnection, query: str, parameters: Any = None
) -> DuckDBPyRelation:
    for statement in duckdb.extract_statements(query):
        if statement.type.name in _WRITES_FILES:
            raise LmstoreError(
                f"{statement.type.name} is not a read-only query: "
                "use `lmstore export`, or a DuckDB client"
            )
    return connection.sql(query, params=parameters)
