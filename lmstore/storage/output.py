"""Writes an output file whole or not at all, and never over a store or its text."""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lmstore.errors import LmstoreError, UsageError
from lmstore.readers.content import Content
from lmstore.readers.formats import extension_of
from lmstore.storage.catalog import is_source_of
from lmstore.storage.connection import is_database
from lmstore.storage.files import copy_permissions, flush, narrow_permissions

_MARKED = (".html", ".htm", ".svg", ".png", ".pdf", ".parquet")
_MARKED_AT_END = (".pdf", ".parquet")
_MARK = re.compile(rb'name="generator" content="lmstore"|generator.{1,4}lmstore', re.S)


@contextmanager
def new_file(
    path: str | os.PathLike[str], replace: bool, made_from: Iterable[str | os.PathLike[str]] = ()
) -> Iterator[Path]:
    """A temporary path with the same name, which takes the place of `path` on success.

    A new file is no more open to others than the stores and files that it is `made_from`.
    """
    target = Path(os.path.realpath(path))
    origins = [Path(origin) for origin in made_from if os.path.isfile(origin)]
    if is_database(target):
        raise UsageError(f"{path} is a store or another DuckDB file: name another file to write")
    if target.exists():
        for store in filter(is_database, origins):
            if is_source_of(store, target):
                raise UsageError(f"{path} is a source of {store}: name another file to write")
        if not target.is_file():
            raise UsageError(f"{path} is not a regular file: name a file to write")
        if not replace:
            raise LmstoreError(f"{path} already exists: pass --replace to overwrite it")
    if not target.parent.is_dir():
        raise LmstoreError(f"there is no folder {target.parent}: create it first")
    with tempfile.TemporaryDirectory(prefix=".lmstore-", dir=target.parent) as private:
        unfinished = Path(private, Path(path).name)
        yield unfinished
        if target.exists():
            copy_permissions(target, unfinished)
            # Otherwise a crash could leave neither the old file nor the new one.
            flush(unfinished)
        else:
            narrow_permissions(unfinished, origins)
        unfinished.replace(target)


def is_own_output(content: Content) -> bool:
    """Whether a file is a report, a chart, a model or counts, by its name or its mark."""
    extension = extension_of(content.name)
    if extension in (".arpa", ".lm", ".counts", ".duckdb"):
        return True
    if extension not in _MARKED:
        return False
    with suppress(OSError, LmstoreError), content.open() as file:
        ends = file.read(500)
        if extension in _MARKED_AT_END:
            file.seek(max(0, file.seek(0, os.SEEK_END) - 1000))
            ends = file.read()
        return _MARK.search(ends) is not None
    return False
