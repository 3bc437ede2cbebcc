"""Bytes to text, and the limit on how much text must be held at once."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO

from lmstore.errors import UnreadableSource, UsageError
from lmstore.readers.formats import compression_of, open_binary

LONGEST_UNIT = 64_000_000
"""Characters in one paragraph, line or record."""
BLOCK = 4_000_000
BYTE_ORDER_MARK = "\ufeff"


def checked_encoding(encoding: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)
    except LookupError:
        raise UsageError(
            f"unknown encoding {encoding!r}: try utf-8, latin-1, cp1252 or utf-16"
        ) from None
    return codecs.lookup(encoding).name


@contextmanager
def readable(path: str, kind: str) -> Iterator[None]:
    """Each decompressor, and Parquet, has its own errors for a damaged file. Makes them one."""
    try:
        yield
    except (UnreadableSource, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno:
            raise UnreadableSource(f"it cannot be read: {error.strerror}") from error
        kind = compression_of(path) or kind
        raise UnreadableSource(f"it is not a whole {kind} file ({error}): copy it again") from error


@contextmanager
def open_text(path: str, encoding: str) -> Iterator[IO[str]]:
    with open_binary(path) as binary, decoded(binary, encoding) as text:
        yield text


@contextmanager
def decoded(binary: IO[bytes], encoding: str) -> Iterator[IO[str]]:
    """Text with every line end as \\n."""
    text = io.TextIOWrapper(binary, encoding)
    try:
        yield text
    except UnicodeDecodeError as error:
        place = (
            f" at offset {binary.tell() - len(error.object) + error.start}"
            if binary.seekable()
            else ""
        )
        raise UnreadableSource(
            f"byte 0x{error.object[error.start]:02x}{place} is not valid {encoding}: "
            "name the file's encoding with --encoding, such as latin-1, cp1252 or utf-16"
        ) from error
    except UnicodeError as error:
        raise UnreadableSource(f"{error}: name the file's encoding with --encoding") from error


def blocks(file: IO[str], size: int = BLOCK) -> Iterator[str]:
    for block in iter(partial(file.read, size), ""):
        # Files that were joined together have a mark at the start of each.
        yield without_nul(block).replace(BYTE_ORDER_MARK, "")


def lines(file: IO[str]) -> Iterator[str]:
    for number, line in enumerate(iter(partial(file.readline, LONGEST_UNIT + 1), ""), 1):
        if len(line) > LONGEST_UNIT:
            raise too_long(f"line {number}")
        yield without_nul(line).removeprefix(BYTE_ORDER_MARK)


def without_nul(text: str) -> str:
    if "\0" in text:
        raise UnreadableSource(
            "it holds a NUL character, so it is binary or UTF-16: "
            "if it is text, name its encoding with --encoding, such as utf-16-le"
        )
    return text


def too_long(what: str, remedy: str = "split it") -> UnreadableSource:
    return UnreadableSource(f"{what} is over the limit of {LONGEST_UNIT:,} characters: {remedy}")
