"""Local files and folders."""

import os
import stat
from collections.abc import Iterator

from lmstore.errors import LmstoreError
from lmstore.sources.found import Found, is_hidden
from lmstore.sources.inputs import Input


def named_file(input: Input) -> Found:
    """Links are resolved down to its folder, and no further."""
    if not os.path.exists(input.path):
        raise LmstoreError(f"{input.path[:200]}: no such file or folder; check the path")
    folder, name = os.path.split(input.path)
    path = os.path.join(os.path.realpath(folder), name)
    return Found.of_file(path, os.path.realpath(path), input, os.stat(path))


def files_in(folder: str, input: Input) -> Iterator[Found]:
    """To any depth. The folder's path is real, and has no closing separator."""
    return _walk(folder, folder, input, set())


def _walk(folder: str, real_folder: str, input: Input, seen: set[str]) -> Iterator[Found]:
    if real_folder in seen:
        return
    seen.add(real_folder)
    try:
        entries = sorted(os.scandir(folder + "/"), key=lambda each: (each.is_symlink(), each.name))
    except OSError as error:
        unfiltered = input.changed(options=input.options | {"glob": ""})
        yield Found.unreadable(folder, unfiltered, f"it cannot be listed: {error.strerror}")
        return
    for entry in entries:
        if is_hidden(entry.name):
            continue
        is_link = entry.is_symlink()
        real_path = os.path.realpath(entry.path) if is_link else f"{real_folder}/{entry.name}"
        try:
            status = entry.stat()
        except OSError as error:
            if os.path.lexists(entry.path):
                yield Found.unreadable(entry.path, input, f"it cannot be read: {error.strerror}")
            continue
        if stat.S_ISREG(status.st_mode):
            yield Found.of_file(entry.path, real_path, input, status)
        elif stat.S_ISDIR(status.st_mode):
            yield from _walk(entry.path, real_path, input, seen)
