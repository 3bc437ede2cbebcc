"""The rows of a query, from any database that SQLAlchemy reaches."""

import os
import uuid
from collections.abc import Iterator
from itertools import repeat
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lmstore.errors import LmstoreError, UnreadableSource, UsageError
from lmstore.readers.content import Content
from lmstore.sources.addresses import digest, is_url, scrubbed, without_secrets
from lmstore.sources.found import UNSETTLED, Found
from lmstore.sources.inputs import Input
from lmstore.sources.memory import as_json_lines, write_records

if TYPE_CHECKING:
    from sqlalchemy import URL

_IN_FILES = ("sqlite", "duckdb")
_DATABASES = (*_IN_FILES, "postgresql", "postgres", "mysql", "mariadb", "mssql", "oracle")
_PACKAGES = {"psycopg": "psycopg[binary]", "psycopg2": "psycopg2-binary", "MySQLdb": "mysqlclient"}
_SERVER_OPTIONS = {"host", "port", "service", "dbname", "unix_socket", "odbc_connect"}
_ROWS_AT_ONCE = 2000


def is_database(input: Input) -> bool:
    if not is_url(input.path):
        return False
    scheme = input.path.partition(":")[0].lower()
    if scheme.partition("+")[0] in _DATABASES:
        return True
    from fsspec import available_protocols

    return "query" in input.options and scheme not in available_protocols()


def query_rows(input: Input) -> Iterator[dict[str, Any]]:
    """Raises UnreadableSource, as they are read, if the query fails."""
    if not (query := input.options.get("query")):
        raise UsageError(
            f"{without_secrets(input.path)} is a database: say what to read with --query"
        )
    return _rows(_parsed(input.path), query, input.path)


def query_result(input: Input, scratch: Path) -> Found:
    """It is known by its database and its query, so a rerun replaces it."""
    rows, query = query_rows(input), " ".join(input.options["query"].split())
    path = f"{_place(_parsed(input.path))}/query-{digest(query)}"
    copy = scratch / uuid.uuid4().hex
    try:
        write_records(rows, copy, input.options.get("text_field", "text"))
    except UnreadableSource as error:
        return Found.unreadable(path, input, str(error))
    content = Content("rows.jsonl", Content.of_file(str(copy)).open)
    return Found(path, as_json_lines(input), content, f"{UNSETTLED}rows:{copy.stat().st_size}:")


def _parsed(address: str) -> "URL":
    from sqlalchemy import make_url
    from sqlalchemy.exc import ArgumentError

    try:
        url = make_url(address)
        if url.username and address.partition("=")[0].count("@") > 1 and "@" not in url.username:
            raise ValueError
    except (ArgumentError, ValueError):
        raise UsageError(
            "a database URL must be like postgresql://user:password@host/name, "
            "with any @ in the password written as %40"
        ) from None
    if url.drivername == "postgres":
        return url.set(drivername="postgresql")
    if url.get_backend_name() in _IN_FILES:
        # Connecting would create it.
        if not os.path.isfile(url.database or ""):
            raise LmstoreError(f"there is no database at {url.database}: check the path")
        return url.set(database=os.path.realpath(url.database or ""))
    return url


def _place(url: "URL") -> str:
    """The same whichever user or driver connects."""
    if url.get_backend_name() in _IN_FILES:
        return url.database or ""
    # A URL may name its server in its query string.
    options = {name: url.query[name] for name in url.query.keys() & _SERVER_OPTIONS}
    host = url.host or (digest(str(sorted(options.items()))) if options else "")
    port = f":{url.port}" if url.port else ""
    return f"{url.get_backend_name()}://{host}{port}/{url.database or ''}"


def _rows(url: "URL", query: str, address: str) -> Iterator[dict[str, Any]]:
    from sqlalchemy import NullPool, create_engine
    from sqlalchemy.exc import NoSuchModuleError

    backend = url.get_backend_name()
    try:
        arguments = {"read_only": True} if backend == "duckdb" else {}
        engine = create_engine(url, poolclass=NullPool, connect_args=arguments)
    except (ImportError, NoSuchModuleError) as error:
        module = getattr(error, "name", None) or f"sqlalchemy-{backend}"
        raise LmstoreError(
            f"{without_secrets(address)} needs a driver: "
            f"run `pip install '{_PACKAGES.get(module, module)}'`"
        ) from None
    # The transaction is never committed. Drivers' errors are of many kinds, and may quote the URL.
    try:
        with engine.connect() as connection:
            if backend == "sqlite":
                connection.exec_driver_sql("pragma query_only = true")
            result = connection.execution_options(
                stream_results=True, no_parameters=True, postgresql_readonly=True
            ).exec_driver_sql(query)
            names = list(result.keys())
            if len(set(names)) < len(names):
                raise ValueError("two columns have one name, so rename one with AS")
            for rows in result.partitions(_ROWS_AT_ONCE):
                yield from map(dict, map(zip, repeat(names), rows))
    except Exception as error:
        reason = scrubbed(getattr(error, "orig", None) or error, address)
        raise UnreadableSource(f"the query failed: {reason}") from None
