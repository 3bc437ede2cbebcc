"""Gives a database the present format: an empty one, a draft, or a view of an old file."""

from collections.abc import Mapping

from duckdb import DuckDBPyConnection
from sqlalchemy.schema import CreateColumn, CreateTable

from lmstore.schema import FORMAT_VERSION, MARKERS
from lmstore.schema.tables import tables_of
from lmstore.storage.connection import literal, value
from lmstore.storage.definitions import add_definitions, drop_definitions
from lmstore.storage.runs import documents_by_content, record_documents
from lmstore.storage.upkeep import LAST_DOCUMENT, LAST_RUN, note, run_script

_COLUMNS = """
    select schema_name, table_name, list(column_name order by column_index)
    from duckdb_columns()
    semi join duckdb_tables() using (database_name, schema_name, table_name)
    where database_name = ?
    group by all
    order by min(table_oid) desc
"""


def create(connection: DuckDBPyConnection, order: int) -> None:
    _add_tables(connection, order)
    connection.executemany("insert into lm_words values (?, ?)", list(enumerate(MARKERS)))
    note(connection, {"format_version": FORMAT_VERSION, **add_definitions(connection, order)})


def migrate(connection: DuckDBPyConnection, order: int, settings: Mapping[str, str]) -> None:
    """Brings the connection's database `store` up to date. No count changes."""
    drop_definitions(connection, settings)
    _add_tables(connection, order)
    note(connection, {"format_version": FORMAT_VERSION, **add_definitions(connection, order)})
    if int(settings["format_version"]) < 3:
        for name, highest in {
            LAST_DOCUMENT: "select coalesce(max(document_id), 0) from lm_documents",
            LAST_RUN: "select coalesce(max(run_id), 0) from lm_runs",
        }.items():
            note(connection, {name: value(connection, highest)})
        run_script(connection, "list_fields")
        for (run_id,) in connection.execute("select run_id from lm_runs").fetchall():
            documents, missing = documents_by_content(connection, run_id)
            if not missing:
                record_documents(connection, run_id, documents)


def overlay(connection: DuckDBPyConnection, order: int, settings: Mapping[str, str]) -> None:
    """Makes `store` in memory, with views onto the tables of the file attached as `as_stored`."""
    connection.execute(
        "attach ':memory:' as store; copy from database as_stored to store (schema); use store"
    )
    drop_definitions(connection, settings)
    stored = connection.execute(_COLUMNS, ["store"]).fetchall()
    tables = tables_of(order)
    for schema, name, columns in stored:
        table = f"{_quoted(schema)}.{_quoted(name)}"
        present = tables[name].columns if schema == "main" and name in tables else ()
        lacking = "".join(
            f", null::{str(column.type).partition(' USING')[0]} as {column.name}"
            for column in present
            if column.name not in columns
        )
        connection.execute(
            f"drop table {table}; create view {table} as select *{lacking} from as_stored.{table}"
        )
    for name in tables.keys() - {name for schema, name, _ in stored if schema == "main"}:
        connection.execute(str(CreateTable(tables[name])))
    add_definitions(connection, order)


def _add_tables(connection: DuckDBPyConnection, order: int) -> None:
    rows = connection.execute(_COLUMNS, ["store"]).fetchall()
    stored = {name: columns for schema, name, columns in rows if schema == "main"}
    for name, table in tables_of(order).items():
        if name not in stored:
            connection.execute(str(CreateTable(table)))
        for column in table.columns if name in stored else ():
            if column.name not in stored[name]:
                connection.execute(f"alter table {name} add column {CreateColumn(column)}")
        connection.execute(f"comment on table {name} is {literal(table.comment)}")


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
