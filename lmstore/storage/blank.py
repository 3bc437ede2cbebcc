"""A new store starts as a copy of a blank one.

Making the tables, macros and views takes longer than counting a book does, so the blank store of
each order is kept in the user's cache folder.
"""

import hashlib
import os
import shutil
import uuid
from contextlib import suppress
from pathlib import Path

import duckdb

from lmstore import schema
from lmstore.storage.connection import UNLOGGED, attach


def create_blank(path: Path, order: int) -> None:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "lmstore")
    cached = cache / f"blank-{order}-{_schema_hash()}.duckdb"
    if os.access(cached, os.R_OK):
        shutil.copyfile(cached, path)
        return

    from lmstore.schema.install import install

    with duckdb.connect() as connection:
        attach(connection, path, mode=UNLOGGED)
        install(connection.execute("use store; begin"), order)
        connection.execute("commit; checkpoint")
    unfinished = cache / uuid.uuid4().hex
    with suppress(OSError):
        cache.mkdir(parents=True, exist_ok=True)
        try:
            with path.open("rb") as blank, unfinished.open("wb") as copy:
                shutil.copyfileobj(blank, copy)
                copy.flush()
                os.fsync(copy.fileno())
            unfinished.replace(cached)
        finally:
            unfinished.unlink(missing_ok=True)


def _schema_hash() -> str:
    digest = hashlib.sha256(duckdb.__version__.encode())
    for path in sorted(schema.FOLDER.rglob("*")):
        if path.suffix in (".py", ".sql", ".toml"):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]
