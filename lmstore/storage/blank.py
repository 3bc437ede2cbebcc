"""A new store starts as a copy of a blank one.

Making the tables, macros and views takes longer than counting a book does, so the blank store of
each order is kept in the user's cache folder.
"""

import os
import shutil
import uuid
from contextlib import suppress
from pathlib import Path

import duckdb

from lmstore.runtime.scratch import cache_folder
from lmstore.schema import STORAGE_VERSION
from lmstore.storage.connection import UNLOGGED, attach
from lmstore.storage.definitions import definitions_hash
from lmstore.storage.files import flush


def create_blank(path: Path, order: int) -> None:
    cache = cache_folder()
    cached = cache / f"blank-{order}-{definitions_hash()}-{duckdb.__version__}.duckdb"
    if os.access(cached, os.R_OK):
        shutil.copyfile(cached, path)
        return

    from lmstore.storage.migration import create

    with duckdb.connect() as connection:
        attach(connection, path, mode=f"{UNLOGGED}, storage_version '{STORAGE_VERSION}'")
        create(connection.execute("use store; begin"), order)
        connection.execute("commit; checkpoint")
    unfinished = cache / uuid.uuid4().hex
    with suppress(OSError):
        cache.mkdir(parents=True, exist_ok=True)
        try:
            flush(shutil.copyfile(path, unfinished))
            unfinished.replace(cached)
        finally:
            unfinished.unlink(missing_ok=True)
