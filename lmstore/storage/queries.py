"""Runs a user's own SQL, which may read their files and write none.

DuckDB itself keeps the store from changing, since it is attached read-only. Its one switch against
writing other files would stop reading them too, so here its own lexer and a lock on its settings
close each way to a file.
"""

import re
import threading
from typing import Any

import duckdb
from duckdb import DuckDBPyConnection, DuckDBPyRelation

from lmstore.errors import LmstoreError
from lmstore.storage.connection import value

_locking = threading.Lock()
_WRITING_KEYWORD = re.compile(rb"(?i)(copy|export|import|attach|detach|persistent)\b")
_NAMING_NO_FILE = """
    select list(name) from duckdb_settings()
    where not regexp_matches(name, 'profil|log|_director|lock_configuration|allowed_')
"""


def run_query(
    connection: DuckDBPyConnection, query: str, parameters: Any = None
) -> DuckDBPyRelation:
    for statement in duckdb.extract_statements(query):
        if keyword := _writing_keyword(connection, statement.query):
            raise LmstoreError(
                f"{keyword} is not a read-only query: use `lmstore export`, or a DuckDB client"
            )
    with _locking:
        if not value(connection, "select current_setting('lock_configuration')"):
            allowed = value(connection, _NAMING_NO_FILE)
            connection.execute(f"set allowed_configs = {allowed}; set lock_configuration = true")
    return connection.sql(query, params=parameters)


def _writing_keyword(connection: DuckDBPyConnection, statement: str) -> str | None:
    """At any depth: COPY may follow EXPLAIN ANALYZE or PREPARE, or stand in a WITH clause."""
    text = statement.encode()
    found = [
        match[0].decode().upper()
        for start, kind in duckdb.tokenize(statement)
        if kind == duckdb.token_type.keyword and (match := _WRITING_KEYWORD.match(text, start))
    ]
    if not found:
        return None
    # In a plain query, these words may name columns.
    tree = value(connection, "select json_serialize_sql(?::varchar)", [statement])
    is_plain_query = tree.startswith('{"error":false') and '"type":"COPY_QUERY_NODE"' not in tree
    return None if is_plain_query else found[0]
