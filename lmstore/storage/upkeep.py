"""The scripts in schema/upkeep, and the notes that a store keeps for itself in lm_settings."""

from collections.abc import Mapping

from duckdb import DuckDBPyConnection

from lmstore.schema import FOLDER

LAST_DOCUMENT, LAST_RUN = "lm_last_document_id", "lm_last_run_id"
"""Ids are never used again: runs name their documents by them, and people their runs."""
WITHHOLDS = "lm_withholds"
"""Present once lm_withheld is complete. A store of format 2 withheld nothing."""


def run_script(connection: DuckDBPyConnection, name: str) -> None:
    connection.execute((FOLDER / "upkeep" / f"{name}.sql").read_text("utf-8"))


def note(connection: DuckDBPyConnection, values: Mapping[str, object]) -> None:
    connection.execute(
        "merge into lm_settings using (select unnest(?) as name, unnest(?) as value) using (name) "
        "when matched then update when not matched then insert",
        [list(values), list(map(str, values.values()))],
    )


def next_number(connection: DuckDBPyConnection, name: str, count: int = 1) -> int:
    """Takes the next `count` numbers of a series, and returns the first."""
    rows = connection.execute("select value from lm_settings where name = ?", [name]).fetchall()
    last = int(rows[0][0]) if rows else 0
    note(connection, {name: last + count})
    return last + 1
