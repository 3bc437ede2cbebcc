"""Finds the files that an ingest's inputs stand for."""

import hashlib
import os
import stat
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from lmstore.errors import LmstoreError, UsageError
from lmstore.ingestion.request import Input, Request

UNSETTLED = "unsettled"


@dataclass(slots=True)
class Found:
    path: str
    """Absolute. Links are resolved down to the folder that was named, and no further."""
    real_path: str
    input: Input
    stamp: str = ""
    """Changes whenever the file does, so that an unchanged file is not even read."""
    label: str = ""
    """Only text that has no path has one: it was copied to a temporary file."""
    problem: str = ""
    content_hash: str = ""

    def hashed(self) -> str:
        if not self.content_hash and not self.problem:
            self.content_hash = self.hash_of_first(sys.maxsize)
        return self.content_hash

    def hash_of_first(self, size: int) -> str:
        digest = hashlib.sha256()
        # Few and large reads, since each must wait for the interpreter while libraries are loading.
        most = min(max(size_in(self.stamp), 1 << 16), 1 << 23)
        try:
            with open(self.path, "rb", buffering=0) as file:
                while block := file.read(min(size, most)):
                    digest.update(block)
                    size -= len(block)
        except OSError as error:
            self.problem = f"it cannot be read: {error.strerror}"
            return ""
        return digest.hexdigest()


@dataclass
class Listing:
    files: list[Found] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    """The folders that were named, each with a closing separator."""
    named_folders: dict[str, str] = field(default_factory=dict)
    """Those of them that were named for a split, with the split."""


def stamp_of(status: os.stat_result) -> str:
    return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def size_in(stamp: str) -> int:
    return int(stamp.split(":")[1]) if stamp else 0


def list_files(request: Request) -> Listing:
    store = os.path.realpath(request.store)
    own = {store, f"{store}.wal", *map(os.path.realpath, request.own_files)}
    listing = Listing()
    by_identity: dict[str, Found] = {}
    # A file that is named itself is read as it says there, and not as its folder says.
    for each in sorted(request.inputs, key=lambda each: os.path.isdir(each.path)):
        if os.path.isdir(each.path):
            folder = os.path.join(os.path.realpath(each.path), "")
            listing.folders.append(folder)
            if each.split:
                listing.named_folders[folder] = each.split
            files = [
                found for found in _walk(folder, folder, each, set()) if found.real_path not in own
            ]
            if request.sync and not files:
                raise LmstoreError(
                    f"{each.path} is empty, so --sync would remove all its sources: "
                    "use `lmstore remove` if that is meant"
                )
            files = [found for found in files if _passes(found, folder)]
        else:
            files = [_named_file(each, store)]
        for found in files:
            _merge(
                by_identity.setdefault(found.hashed() if found.label else found.real_path, found),
                found,
            )
    place = {id(each): number for number, each in enumerate(request.inputs)}
    listing.files = sorted(by_identity.values(), key=lambda found: place.get(id(found.input), 0))
    return listing


def _named_file(each: Input, store: str) -> Found:
    if not os.path.exists(each.path):
        raise LmstoreError(f"{each.path[:200]}: no such file or folder; check the path")
    folder, name = os.path.split(each.path)
    path = os.path.join(os.path.realpath(folder), name)
    if os.path.realpath(path) == store:
        raise UsageError(f"{each.path} is the store itself: name the store first, then the text")
    return _found(path, os.path.realpath(path), each, os.stat(path), each.texts or "")


def _found(
    path: str, real_path: str, each: Input, status: os.stat_result, label: str = ""
) -> Found:
    # A change within the same tick of the file system's clock would leave the stamp as it is.
    tick = 20_000_000 if status.st_ctime_ns % 1_000_000_000 else 2_000_000_000
    settled = abs(time.time_ns() - status.st_ctime_ns) > tick
    return Found(
        path, real_path, each, stamp_of(status) if settled else UNSETTLED + stamp_of(status), label
    )


def _walk(folder: str, real_folder: str, each: Input, seen: set[str]) -> Iterator[Found]:
    if real_folder in seen:
        return
    seen.add(real_folder)
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: (entry.is_symlink(), entry.name))
    except OSError as error:
        path, real_path = folder.rstrip(os.sep), real_folder.rstrip(os.sep)
        yield Found(
            path,
            real_path,
            replace(each, glob=None),
            problem=f"it cannot be listed: {error.strerror}",
        )
        return
    for entry in entries:
        if entry.name.startswith((".", "~$")) or entry.name in (
            "Thumbs.db",
            "desktop.ini",
            "__MACOSX",
        ):
            continue
        real_path = os.path.realpath(entry.path) if entry.is_symlink() else real_folder + entry.name
        try:
            status = entry.stat()
        except OSError as error:
            if os.path.lexists(entry.path):
                yield Found(
                    entry.path, real_path, each, problem=f"it cannot be read: {error.strerror}"
                )
            continue
        if stat.S_ISREG(status.st_mode):
            yield _found(entry.path, real_path, each, status)
        elif stat.S_ISDIR(status.st_mode):
            yield from _walk(entry.path + os.sep, os.path.join(real_path, ""), each, seen)


def _passes(found: Found, folder: str) -> bool:
    pattern = found.input.glob
    if not pattern:
        return True
    inner = found.path[len(folder) :].replace(os.sep, "/")
    # `*` crosses folders, so `**/` need only be able to match nothing.
    tried = (pattern, pattern.replace("**/", ""))
    return any(
        fnmatchcase(name, each) for each in tried for name in (inner, inner.rpartition("/")[2])
    )


def _merge(kept: Found, again: Found) -> None:
    first, second = kept.input.split, again.input.split
    if first and second and first != second:
        raise UsageError(
            f"{again.label or again.path} is named for both {first} and {second}: choose one"
        )
    if second and not first:
        kept.input = replace(kept.input, split=second)
