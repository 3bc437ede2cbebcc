"""Creates the macros and views, by running each SQL file whole.

No macro or view may read a view: DuckDB 2.0 cannot copy a database that records such a dependency.
"""

import re
import tomllib
from collections.abc import Collection, Iterator
from graphlib import TopologicalSorter

import duckdb
from duckdb import DuckDBPyConnection

from . import FOLDER
from .methods import without_comments
from .render import render

FOLDERS = ("smoothing", "corpus", "model", "macros", "views")
_CREATE = r"create\s+(?:or\s+replace\s+)?(view|macro|function)\s+(\w+)"
_DESCRIBED = re.compile(rf"((?:^--.*\n)*)\s*^{_CREATE}", re.I | re.M)
_COLUMN_COMMENT = re.compile(r"^-- (\w+): (.*)\n", re.M)
_USE = re.compile(r"\b(?:from|join)\s+(\w+)|(\w+)\(|\b(lm_\w+)")
_DEFINED = """
    select lower(view_name), 'view' from duckdb_views() where database_name = current_database()
    union all
    select lower(function_name), if(function_type = 'macro', 'macro', 'macro table')
    from duckdb_functions()
    where database_name = current_database()
"""
_COLUMNS = """
    select lower(table_name), list(column_name) from duckdb_columns()
    where database_name = current_database() and not starts_with(table_name, 'lm_')
    group by all
"""


def install_definitions(
    connection: DuckDBPyConnection, order: int, taken: Collection[str] = ()
) -> None:
    """The macros and views, in the place of any that have their names, unless those are `taken`."""
    skipped = {f"{folder}/{name.lower()}.sql" for folder in ("macros", "views") for name in taken}
    scripts = {file: sql for file, sql in _scripts(order).items() if file not in skipped}
    for file, sql in scripts.items():
        try:
            connection.execute(sql)
        except duckdb.Error as error:
            error.add_note(f"in schema/{file}")
            raise
    connection.execute(";".join(_comments(connection, "\n".join(scripts.values()))))


def _scripts(order: int) -> dict[str, str]:
    """Each file's SQL, after that of the files which it uses."""
    scripts = {
        f"{folder}/{path.name}": render(f"{folder}/{path.name}", order)
        for folder in FOLDERS
        for path in sorted((FOLDER / folder).glob("*.sql"))
    }
    code = {file: without_comments(sql).lower() for file, sql in scripts.items()}
    homes = {name: file for file, sql in code.items() for _, name in re.findall(_CREATE, sql)}
    uses = {
        file: sorted({homes.get("".join(name), file) for name in _USE.findall(sql)} - {file})
        for file, sql in code.items()
    }
    return {file: scripts[file] for file in TopologicalSorter(uses).static_order()}


def _comments(connection: DuckDBPyConnection, sql: str) -> Iterator[str]:
    """Statements that copy the comment above each definition, and its `column: text` lines."""
    shared = tomllib.loads((FOLDER / "views" / "columns.toml").read_text("utf-8"))
    kinds = dict(connection.execute(_DEFINED).fetchall())
    columns = dict(connection.execute(_COLUMNS).fetchall())
    for header, _, spelled in _DESCRIBED.findall(sql):
        if (name := spelled.lower()) not in kinds:
            continue
        summary = " ".join(_COLUMN_COMMENT.sub("", header).replace("--", "").split())
        yield _comment(f"{kinds[name]} {name}", summary)
        described = shared | dict(_COLUMN_COMMENT.findall(header))
        for column in columns.get(name, ()):
            if column in described:
                yield _comment(f'column {name}."{column}"', described[column])


def _comment(subject: str, text: str) -> str:
    escaped = text.replace("'", "''")
    return f"comment on {subject} is '{escaped}'"
