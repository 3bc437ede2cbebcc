"""One thing to read, wherever it lies, and all that a listing learnt."""

import hashlib
import os
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import IO, Self

from lmstore.errors import UnreadableSource
from lmstore.readers.content import Content
from lmstore.readers.markers import is_marker
from lmstore.sources.addresses import is_url
from lmstore.sources.inputs import Input

UNSETTLED = "unsettled"
"""Starts a stamp that may stay the same although the content changes."""
_BLOCK = 100_000


@dataclass(slots=True)
class Found:
    path: str
    """Absolute, or a URL without secrets; a member's is below its archive's. Empty if none."""
    input: Input
    content: Content
    stamp: str = ""
    """`INODE:SIZE:...`. It changes whenever the content does, so that nothing is read in vain."""
    real_path: str = ""
    """Only a local file has one."""
    is_named: bool = False
    """Named itself, and not only met in a folder."""
    problem: str = ""
    content_hash: str = ""

    @classmethod
    def of_file(cls, path: str, real_path: str, input: Input, status: os.stat_result) -> Self:
        # A change within the same tick of the file system's clock would leave the stamp as it is.
        tick = 20_000_000 if status.st_ctime_ns % 1_000_000_000 else 2_000_000_000
        settled = abs(time.time_ns() - status.st_ctime_ns) > tick
        stamp = _stamp_of(status) if settled else UNSETTLED + _stamp_of(status)
        return cls(path, input, Content.of_file(path), stamp, real_path)

    @classmethod
    def unreadable(cls, path: str, input: Input, problem: str) -> Self:
        return cls(path, input, Content(path, partial(_refuse, problem)), problem=problem)

    @property
    def size(self) -> int:
        return size_in(self.stamp)

    def hashed(self) -> str:
        """Its SHA-256. If that cannot be had, `problem` says why."""
        if not self.content_hash and not self.problem:
            try:
                self.content_hash = hash_of(self.content.open)
            except UnreadableSource as error:
                self.problem = str(error)
        return self.content_hash

    def has_changed(self) -> bool:
        """Since it was listed. All but local files are private copies, which cannot."""
        if not self.real_path:
            return False
        try:
            if _stamp_of(os.stat(self.path)) == self.stamp.removeprefix(UNSETTLED):
                return False
        except OSError:
            return True
        return hash_of(self.content.open) != self.content_hash


@dataclass
class Listing:
    files: list[Found] = field(default_factory=list)
    folders: set[str] = field(default_factory=set)
    """The folders, prefixes and archives that were named."""
    named_folders: dict[tuple[str, str], str] = field(default_factory=dict)
    """The split of each that has one, by its path and by the glob, if that left files out."""
    contents: dict[str, set[str]] = field(default_factory=dict)
    """Every path in each prefix or archive that was listed whole, also those not taken."""
    empty: list[str] = field(default_factory=list)
    """Those of `folders` that hold no file at all."""

    def is_gone(self, path: str) -> bool:
        """Known to be absent. What could not be looked at is not."""
        for parent in parents(path) if self.contents else ():
            if parent in self.contents:
                return self.contents[parent].isdisjoint([path, *parents(path)])
        return not is_url(path) and _is_missing(path)


def parents(path: str) -> Iterator[str]:
    """From the innermost. The root is the empty string."""
    while "/" in path:
        path = path.rpartition("/")[0]
        yield path


def is_hidden(inner_path: str) -> bool:
    """Whether a path within a folder or an archive is passed over."""
    return any(name.startswith((".", "~$")) or is_marker(name) for name in inner_path.split("/"))


def hash_of(opener: Callable[[], IO[bytes]], first: int = sys.maxsize) -> str:
    digest = hashlib.sha256()
    try:
        with opener() as file:
            while block := file.read(min(first, _BLOCK)):
                digest.update(block)
                first -= len(block)
    except OSError as error:
        raise UnreadableSource(f"it cannot be read: {error.strerror}") from error
    return digest.hexdigest()


def size_in(stamp: str) -> int:
    return int(stamp.split(":")[1]) if stamp else 0


def _stamp_of(status: os.stat_result) -> str:
    return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def _is_missing(path: str) -> bool:
    """Below a file, as a member is below its archive, nothing can be looked at."""
    try:
        os.lstat(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return False


def _refuse(problem: str) -> IO[bytes]:
    raise UnreadableSource(problem)
