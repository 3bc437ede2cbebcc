"""Reads a pipe as it fills, for readers that look at a source's start before they read it."""

import io
from typing import Any

from lmstore.errors import UnreadableSource
from lmstore.readers.content import Content

_REMEMBERED = 2_000_000


def piped_content(pipe: io.BufferedReader) -> Content:
    """It can be opened again and again, but only one stream can go past its first bytes."""
    shared = _Pipe(pipe)
    return Content("", lambda: io.BufferedReader(_Stream(shared), 1 << 16))


class _Pipe:
    def __init__(self, pipe: io.BufferedReader) -> None:
        self._pipe, self._head, self._taken = pipe, bytearray(), 0

    def read(self, position: int, size: int) -> bytes | bytearray:
        if position < len(self._head):
            return self._head[position : position + size]
        if position < self._taken:
            raise UnreadableSource("it must be read twice: save it as a file, and name that")
        data = self._pipe.read1(size)
        if self._taken < _REMEMBERED:
            self._head += data
        self._taken += len(data)
        return data


class _Stream(io.RawIOBase):
    def __init__(self, pipe: _Pipe) -> None:
        self._pipe, self._position = pipe, 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = self._pipe.read(self._position, len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
