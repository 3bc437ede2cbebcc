"""Creates the tables, macros and views in an empty database."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from graphlib import TopologicalSorter

from duckdb import DuckDBPyConnection
from sqlalchemy.schema import CreateTable

from . import FOLDER, MARKERS
from .methods import methods
from .render import render
from .tables import define_tables

RELATION_FOLDERS = ("corpus", "model", "macros", "views")
DEFINITION = re.compile(r"((?:^--.*\n)*)\s*^create or replace (view|macro) (\w+)[^;]*;", re.M)
COLUMN_COMMENT = re.compile(r"^-- (\w+): (.*)\n", re.M)


def install(connection: DuckDBPyConnection, order: int) -> None:
    for table in define_tables(order).tables.values():
        connection.execute(str(CreateTable(table)))
        _comment(connection, f"table {table.name}", table.comment or "")
    for word_id, marker in enumerate(MARKERS):
        connection.execute("insert into lm_words values (?, ?)", [word_id, marker])
    install_definitions(connection, order)


def install_definitions(connection: DuckDBPyConnection, order: int) -> None:
    """The macros and views, in the place of any that have their names."""
    shared_comments = tomllib.loads((FOLDER / "views" / "columns.toml").read_text("utf-8"))
    for header, kind, name, sql in _definitions(order):
        with _stand_ins(connection, sql if kind == "view" else ""):
            connection.execute(sql)
        summary = " ".join(COLUMN_COMMENT.sub("", header).replace("--", "").split())
        _comment(connection, f"{'macro table' if ' as table' in sql else kind} {name}", summary)
        if kind == "view" and not name.startswith("lm_"):
            comments = shared_comments | dict(COLUMN_COMMENT.findall(header))
            columns = "select column_name from duckdb_columns() where table_name = ?"
            for (column,) in connection.execute(columns, [name]).fetchall():
                _comment(connection, f'column {name}."{column}"', comments[column])


def _definitions(order: int) -> list[tuple[str, str, str, str]]:
    """Each view and macro as (header, kind, name, SQL), after those that it uses."""
    scripts = [
        render(f"smoothing/{name}.sql", order, smoothing=name, parameters=method.parameters)
        for name, method in methods().items()
    ]
    scripts += [
        render(f"{folder}/{path.name}", order)
        for folder in RELATION_FOLDERS
        for path in sorted((FOLDER / folder).glob("*.sql"))
    ]
    found = {
        match[3]: (match[1], match[2], match[3], match[0][len(match[1]) :])
        for script in scripts
        for match in DEFINITION.finditer(script)
    }
    uses = {name: sorted(found.keys() & _called(sql) - {name}) for name, (*_, sql) in found.items()}
    return [found[name] for name in TopologicalSorter(uses).static_order()]


@contextmanager
def _stand_ins(connection: DuckDBPyConnection, view: str) -> Iterator[None]:
    """Creating a view binds every model in it, only to learn its columns. Empty ones do as well."""
    calls = dict(re.findall(r"(lm_(?:evaluate|model)_\w+)(\(.*?\))", view))
    for macro, arguments in calls.items():
        connection.execute(f"describe from {macro}{arguments}")
        columns = ", ".join(f"null::{kind} as {name}" for name, kind, *_ in connection.fetchall())
        connection.execute(f"create temp macro {macro}(a, b) as table select {columns}")
    yield
    for macro in calls:
        connection.execute(f"drop macro table temp.{macro}")


def _called(sql: str) -> set[str]:
    code = re.sub(r"--.*", "", sql)
    return {a or b for a, b in re.findall(r"\b(?:from|join) (\w+)|(\w+)\(", code)}


def _comment(connection: DuckDBPyConnection, subject: str, text: str) -> None:
    escaped = text.replace("'", "''")
    connection.execute(f"comment on {subject} is '{escaped}'")
