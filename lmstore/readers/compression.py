"""Compressed files as streams of bytes."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any

from lmstore.readers.content import Content

COMPRESSIONS = ("gz", "bz2", "xz", "zst")
_CHUNK = 1 << 16


def compression_of(path: str) -> str | None:
    extension = path.rpartition(".")[2].lower()
    return extension if extension in COMPRESSIONS else None


def without_compression(path: str) -> str:
    return path.rpartition(".")[0] if compression_of(path) else path


@contextmanager
def open_binary(source: Content | str, mode: Any = "rb") -> Iterator[IO[bytes]]:
    """Compresses or decompresses as the name's ending says. Only a path can be written."""
    if isinstance(source, str):
        path = source
        source = Content(path, lambda: open(path, mode))  # noqa: SIM115
    compression = compression_of(source.name)
    with source.open() as stored:
        if compression is None:
            yield stored
        else:
            with _through(compression, stored, mode) as binary:
                yield binary


@contextmanager
def open_seekable(content: Content) -> Iterator[IO[bytes]]:
    """For the formats that are read from their end."""
    from shutil import copyfileobj
    from tempfile import TemporaryFile

    with open_binary(content) as binary:
        if not compression_of(content.name):
            yield binary
            return
        with TemporaryFile(prefix="lmstore-") as copy:
            copyfileobj(binary, copy)
            copy.seek(0)
            yield copy


def _through(compression: str, stored: IO[bytes], mode: Any) -> IO[bytes]:
    if mode == "rb" and compression == "bz2":
        from bz2 import BZ2Decompressor

        return io.BufferedReader(_Streams(stored, BZ2Decompressor), _CHUNK)
    if mode == "rb" and compression == "xz":
        from lzma import LZMADecompressor

        return io.BufferedReader(_Streams(stored, LZMADecompressor), _CHUNK)
    from xopen import xopen

    return xopen(stored, mode, format=compression, threads=0)


class _Streams(io.RawIOBase):
    """Every stream of a bz2 or xz file.

    Python's own readers take padding, or a damaged later stream, for the end of the file.
    """

    def __init__(self, stored: IO[bytes], decompressor: Callable[[], Any]) -> None:
        self._stored, self._new, self._position = stored, decompressor, 0
        self._stream = decompressor()

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        output = b""
        while not output:
            data = b""
            if self._stream.eof:
                data = self._stream.unused_data
                while not (data := data.lstrip(b"\0")):
                    if not (data := self._stored.read(_CHUNK)):
                        return 0
                self._stream = self._new()
            elif self._stream.needs_input and not (data := self._stored.read(_CHUNK)):
                raise EOFError("it ends in the middle of a stream")
            output = self._stream.decompress(data, len(buffer))
        buffer[: len(output)] = output
        self._position += len(output)
        return len(output)
