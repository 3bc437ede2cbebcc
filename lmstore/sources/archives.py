"""Zip and tar archives, whose members are sources. No member is ever written under its own name."""

import hashlib
import io
import os
import posixpath
import re
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import IO, Any, NamedTuple

from lmstore.errors import UnreadableSource
from lmstore.readers.content import Content
from lmstore.readers.decoding import readable
from lmstore.readers.formats import open_binary
from lmstore.sources.addresses import digest
from lmstore.sources.found import UNSETTLED, Found, is_hidden
from lmstore.sources.inputs import Input

MAX_MEMBERS = 1_000_000
MAX_INFLATION = 200
"""Text shrinks to between a third and a tenth of its size, and logs to about a fiftieth."""
_ANY_INFLATION_BYTES = 1_000_000_000
_BLOCK = 1 << 22
_ARCHIVE = re.compile(r"\.(zip|tar(\.(gz|bz2|xz|zst))?|t(gz|bz2?|xz|zst))$", re.I)
_SHORT_TAR = re.compile(r"\.t(gz|bz|xz|zst)2?$", re.I)


class _Copy(NamedTuple):
    """Where a member's bytes are in a temporary file."""

    file: Path
    start: int
    size: int
    content_hash: str


def is_archive(file: Found) -> bool:
    name = file.content.name
    return not (file.problem or file.input.label) and _ARCHIVE.search(name[-9:]) is not None


class Archive:
    """It is read once, from start to end, since a compressed tar allows nothing else."""

    def __init__(self, file: Found, input: Input, scratch: Path) -> None:
        self._file, self._input, self._scratch = file, input, scratch
        self._version = digest(f"{file.stamp} {input.options.get('glob', '')}")
        self.paths: set[str] = set()
        """After `members`: those of its files, and any others that it may have."""

    def members(self, stored: Mapping[str, str]) -> list[Found]:
        """`stored` has the stamp of each path below it that a store knows.

        A member's stamp names the archive's version and how many members it gave. So if the store
        has them all, the archive is opened only if one must be read again.
        """
        ending = f":{self._version}:"
        known = {path: stamp for path, stamp in stored.items() if ending in stamp}
        unsettled = UNSETTLED if self._file.stamp.startswith(UNSETTLED) else ""
        if (
            known
            and not unsettled
            and all(each.endswith(f":{len(known)}") for each in known.values())
        ):
            start = len(self._file.path) + 1
            self.paths = {
                path for path in stored if path in known or not self._input.takes(path[start:])
            }
            return [self._member(path, stamp, None) for path, stamp in sorted(known.items())]
        return [
            self._member(path, f"{unsettled}member:{copy.size}{ending}{len(self._copies)}", copy)
            for path, copy in self._copies.items()
        ]

    def _member(self, path: str, stamp: str, copy: _Copy | None) -> Found:
        content = Content(path, partial(self._open, path))
        return Found(
            path, self._input, content, stamp, content_hash=copy.content_hash if copy else ""
        )

    def _open(self, path: str) -> IO[bytes]:
        if not (copy := self._copies.get(path)):
            raise UnreadableSource("its archive changed while it was being read: ingest it again")
        if copy.size >= _BLOCK:
            return copy.file.open("rb")
        with copy.file.open("rb", buffering=0) as file:
            return io.BytesIO(os.pread(file.fileno(), copy.size, copy.start))

    @cached_property
    def _copies(self) -> dict[str, _Copy]:
        """Small members share one temporary file. Of two with one name, the later counts."""
        copies, paths, shared = {}, set(), self._scratch / uuid.uuid4().hex
        with shared.open("wb") as small:
            for name, stream in self._files():
                inner = posixpath.normpath("/" + name.replace("\\", "/")).lstrip("/")
                paths.add(path := f"{self._file.path}/{inner}")
                if not is_hidden(inner) and self._input.takes(inner):
                    copies[path] = self._copied(stream, small, shared)
        self.paths = paths
        return dict(sorted(copies.items()))

    def _copied(self, blocks: Iterator[bytes], small: IO[bytes], shared: Path) -> _Copy:
        block = next(blocks, b"")
        content_hash = hashlib.sha256(block)
        if len(block) < _BLOCK:
            return _Copy(shared, small.tell(), small.write(block), content_hash.hexdigest())
        with (own := self._scratch / uuid.uuid4().hex).open("wb") as file:
            file.write(block)
            for block in blocks:
                content_hash.update(block)
                file.write(block)
            return _Copy(own, 0, file.tell(), content_hash.hexdigest())

    def _files(self) -> Iterator[tuple[str, Iterator[bytes]]]:
        content = self._file.content
        kind = "zip" if content.name.lower().endswith(".zip") else "tar"

        def blocks(opener: Any) -> Iterator[bytes]:
            with readable(content.name, kind), opener() as stream:
                yield from iter(partial(stream.read, _BLOCK), b"")

        with readable(content.name, kind):
            with content.open() as raw:
                limit = _Limit(raw.seek(0, os.SEEK_END))
            for name, opener in (_in_zip if kind == "zip" else _in_tar)(content, limit):
                yield name, blocks(opener)


class _Limit:
    """Neither library reads a member past the size that it declares."""

    def __init__(self, archive_size: int) -> None:
        self._members, self._room = 0, max(_ANY_INFLATION_BYTES, MAX_INFLATION * archive_size)

    def add(self, size: int) -> None:
        self._members, self._room = self._members + 1, self._room - size
        if self._members > MAX_MEMBERS:
            raise UnreadableSource(f"it is over the limit of {MAX_MEMBERS:,} members: divide it")
        if self._room < 0:
            raise UnreadableSource(
                f"it inflates past the limit of {MAX_INFLATION} times its size: "
                "if that is right, unpack it and ingest the folder"
            )


def _in_zip(content: Content, limit: _Limit) -> Iterator[tuple[str, Any]]:
    import stat
    import zipfile

    with content.open() as raw, zipfile.ZipFile(raw) as archive:
        entries = [each for each in archive.infolist() if not each.is_dir()]
        for entry in entries:
            limit.add(entry.file_size)
            if entry.flag_bits & 1:
                raise UnreadableSource("it is encrypted: unpack it, and ingest the folder")
        for entry in entries:
            if not stat.S_ISLNK(entry.external_attr >> 16):
                yield entry.filename, partial(archive.open, entry)


def _in_tar(content: Content, limit: _Limit) -> Iterator[tuple[str, Any]]:
    name = _SHORT_TAR.sub(lambda end: f".tar.{end[1].lower().replace('bz', 'bz2')}", content.name)
    with open_binary(Content(name, content.open)) as stream, _strict_tar(stream) as archive:
        while entry := archive.next():
            archive.members.clear()
            limit.add(entry.size)
            if entry.isfile():
                yield entry.name, partial(archive.extractfile, entry)


@contextmanager
def _strict_tar(stream: IO[bytes]) -> Iterator[Any]:
    """By itself, tarfile takes a damaged or missing header for the end of the archive."""
    import tarfile

    is_closed = False

    class Header(tarfile.TarInfo):
        @classmethod
        def fromtarfile(cls, archive: tarfile.TarFile) -> Any:
            nonlocal is_closed
            try:
                header, is_closed = super().fromtarfile(archive), False
            except tarfile.HeaderError as error:
                is_closed |= type(error).__name__ == "EOFHeaderError"
                if not is_closed or type(error).__name__ == "InvalidHeaderError":
                    raise tarfile.ReadError(str(error)) from None
                raise
            return header

    # Reading on past the closing zeros finds archives that were joined, and checks the compression.
    with tarfile.open(fileobj=stream, mode="r|", tarinfo=Header, ignore_zeros=True) as archive:
        yield archive
