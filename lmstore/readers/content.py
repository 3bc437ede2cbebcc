"""What a source hands to a reader."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, Self


@dataclass(frozen=True)
class Content:
    """Bytes that can be read more than once: a file, an archive's member or a download."""

    name: str
    """Its ending tells of the format and the compression."""
    open: Callable[[], IO[bytes]]
    """A new seekable stream of the bytes as they are stored, so still compressed."""

    @classmethod
    def of_file(cls, path: str) -> Self:
        return cls(path, lambda: open(path, "rb"))
