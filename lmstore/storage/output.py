"""Writes an output file whole, or not at all."""

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from lmstore.errors import LmstoreError, UsageError
from lmstore.storage.connection import is_database


@contextmanager
def new_file(
    path: str | os.PathLike[str], replace: bool, made_from: Iterable[str | os.PathLike[str]] = ()
) -> Iterator[Path]:
    """A temporary path with the same extension, which takes the place of `path` on success."""
    target = Path(os.path.realpath(path))
    if is_database(target):
        raise UsageError(f"{path} is a store or another DuckDB file: name another file to write")
    if target.exists() and not replace:
        raise LmstoreError(f"{path} already exists: pass --replace to overwrite it")
    if not target.parent.is_dir():
        raise LmstoreError(f"there is no folder {target.parent}: create it first")
    unfinished = target.with_name(f".{uuid.uuid4().hex[:8]}.{Path(path).name}")
    try:
        yield unfinished
        unfinished.replace(target)
    finally:
        unfinished.unlink(missing_ok=True)
