"""Opens a store's file."""

import os
import uuid
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
from duckdb import DuckDBPyConnection, DuckDBPyRelation

from lmstore.errors import LmstoreError, NotAStore, StoreBusy
from lmstore.runtime.budget import Budget
from lmstore.runtime.scratch import scratch_root
from lmstore.schema import FORMAT_VERSION
from lmstore.settings import Settings
from lmstore.storage.definitions import DEFINITIONS_HASH, definitions_hash

READ_ONLY, WRITABLE = "read_only", "read_write"
UNLOGGED = "recovery_mode 'no_wal_writes'"
"""For a file that is thrown away unless its last checkpoint succeeds."""
READER_SHARE = 0.7


class Header(NamedTuple):
    """What a store says of itself."""

    settings: Settings
    rows: dict[str, str]
    """All of lm_settings."""

    @property
    def format_version(self) -> int:
        return int(self.rows["format_version"])

    @property
    def is_current(self) -> bool:
        """Whether its tables, views and macros are the ones that this lmstore would make."""
        return self.rows.get(DEFINITIONS_HASH) == definitions_hash()


def literal(text: object) -> str:
    """An SQL string, for the few statements that take no parameters."""
    return "'" + str(text).replace("'", "''").replace("\0", " ") + "'"


def value(connection: DuckDBPyConnection, query: str, parameters: Any = None) -> Any:
    return connection.execute(query, parameters).fetchall()[0][0]


def records_of(relation: DuckDBPyRelation) -> list[dict[str, Any]]:
    return [dict(zip(relation.columns, row, strict=True)) for row in relation.fetchall()]


def is_database(path: str | os.PathLike[str]) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return file.read(12).endswith(b"DUCK")


def is_unicode(path: Path) -> bool:
    """SQL cannot spell any other path."""
    return not any("\ud800" <= character <= "\udfff" for character in str(path))


def new_connection(
    memory: int, threads: int, spill_folder: Path | None = None
) -> DuckDBPyConnection:
    # Stores are attached to a new in-memory database. Connecting to the path itself would return a
    # cached database, which goes on showing the old file after a publish.
    return duckdb.connect(
        config={
            "memory_limit": f"{memory}B",
            "threads": threads,
            # DuckDB makes this folder only if it spills, and removes it when it closes.
            "temp_directory": str(spill_folder or scratch_root() / uuid.uuid4().hex),
            "autoinstall_known_extensions": False,
        }
    )


def attach(
    connection: DuckDBPyConnection, path: Path, name: str = "store", mode: str = READ_ONLY
) -> None:
    spelled = path.absolute()
    if not is_unicode(spelled):
        (spelled := scratch_root() / uuid.uuid4().hex).symlink_to(path.absolute())
    try:
        connection.execute(f"attach {literal(spelled)} as {name} (type duckdb, {mode})")
    except duckdb.Error as error:
        message = str(error).partition("\n")[0]
        if "Conflicting lock" in message or "already attached" in message:
            holder = message.partition("lock is held in ")[2].partition(". ")[0] or "this process"
            raise StoreBusy(
                f"{path} is held by {holder}: close it there, or open it read-only "
                "(duckdb -readonly)"
            ) from error
        if "not a valid DuckDB" in message:
            raise _not_a_store(path) from error
        raise LmstoreError(f"cannot open {path}: {message}") from error


def attach_store(connection: DuckDBPyConnection, path: Path, name: str = "store") -> Header:
    """Attaches a store read-only and as it is, having checked that it is one."""
    if not os.path.exists(path):
        raise LmstoreError(f"there is no store at {path}: create one with `lmstore ingest`")
    if not path.is_file():
        raise _not_a_store(path)
    attach(connection, path, name)
    try:
        rows = dict(connection.execute(f"select name, value from {name}.lm_settings").fetchall())
        version = int(rows["format_version"])
    except (duckdb.CatalogException, duckdb.BinderException, KeyError, ValueError):
        raise _not_a_store(path) from None
    if version > FORMAT_VERSION:
        raise LmstoreError(
            f"{path} has format_version {version}, which is newer than this lmstore's "
            f"{FORMAT_VERSION}: upgrade lmstore"
        )
    return Header(Settings.from_rows(rows), rows)


def open_for_reading(
    path: Path, budget: Budget, share: float = READER_SHARE
) -> tuple[DuckDBPyConnection, Settings]:
    """A connection whose database `store` has the present views and macros, whatever the file's."""
    connection = new_connection(budget.share(share), budget.threads)
    try:
        header = attach_store(connection, path)
        connection.execute("set enable_progress_bar = false")
        if not header.is_current:
            from lmstore.storage.migration import overlay

            connection.execute("alter database store set alias to as_stored")
            overlay(connection, header.settings.order, header.rows)
    except BaseException:
        connection.close()
        raise
    return connection.execute("use store"), header.settings


def another_session(connection: DuckDBPyConnection) -> DuckDBPyConnection:
    """A session on the same snapshot, with temporary tables of its own."""
    return connection.cursor().execute("use store; set enable_progress_bar = false")


def _not_a_store(path: Path) -> LmstoreError:
    return NotAStore(f"{path} is not an lmstore store, and was left as it is: name another path")
