"""Bytes to text, and the limit on how much text must be held at once."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import IO

from lmstore.errors import LmstoreError, UnreadableSource, UsageError
from lmstore.readers.compression import compression_of, open_binary
from lmstore.readers.content import Content
from lmstore.readers.reading import BATCH_SIZE, BadRecord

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
    """Each decompressor and parser has its own errors for a damaged file. Makes them one."""
    try:
        yield
    except (LmstoreError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno:
            raise UnreadableSource(f"it cannot be read: {error.strerror}") from error
        kind = compression_of(path) or kind
        raise UnreadableSource(f"it is not a whole {kind} file ({error}): copy it again") from error


@contextmanager
def open_text(source: Content | str, encoding: str, errors: str = "strict") -> Iterator[IO[str]]:
    with open_binary(source) as binary, decoded(binary, encoding, errors) as text:
        yield text


@contextmanager
def decoded(binary: IO[bytes], encoding: str, errors: str = "strict") -> Iterator[IO[str]]:
    """Text with every line end as \\n."""
    text = io.TextIOWrapper(binary, encoding, errors)
    try:
        yield text
    except UnicodeDecodeError as error:
        place = ""
        with suppress(OSError):
            place = f" at offset {binary.tell() - len(error.object) + error.start}"
        before = error.object[: error.start].decode(encoding, "ignore")
        byte = error.object[error.start]
        raise UnreadableSource(_invalid_byte(byte, place, encoding, before)) from error
    except UnicodeError as error:
        raise UnreadableSource(f"{error}: name the file's encoding with --encoding") from error


def start_of(content: Content, encoding: str) -> str:
    with open_text(content, encoding, "replace") as file:
        return file.read(BATCH_SIZE).lstrip(BYTE_ORDER_MARK)


def undecoded(text: str, line: int, encoding: str) -> BadRecord | None:
    """For a record that was decoded with `surrogateescape`, and holds a byte that is not valid."""
    if text.isascii() or not (found := re.search("[\udc80-\udcff]", text)):
        return None
    byte = ord(found[0]) - 0xDC00
    return BadRecord(line, _invalid_byte(byte, f" in line {line}", encoding, text[: found.start()]))


def _invalid_byte(byte: int, place: str, encoding: str, before: str) -> str:
    # Other encodings hardly ever give several valid UTF-8 sequences by chance.
    is_damaged = encoding == "utf-8" and len(before.encode()) - len(before) > 8
    remedy = (
        "the text before it is, so the file is damaged or mixes encodings; mend it there"
        if is_damaged
        else "name the file's encoding with --encoding, such as latin-1, cp1252 or utf-16"
    )
    return f"byte 0x{byte:02x}{place} is not valid {encoding}: {remedy}"


def blocks(file: IO[str], size: int = BLOCK) -> Iterator[str]:
    for block in iter(partial(file.read, size), ""):
        # Files that were joined together have a mark at the start of each.
        yield without_nul(block).replace(BYTE_ORDER_MARK, "")


def lines(file: IO[str]) -> Iterator[str]:
    """One at a time, so that lines that are being typed come at once."""
    for number, line in enumerate(iter(partial(file.readline, LONGEST_UNIT + 1), ""), 1):
        if len(line) > LONGEST_UNIT:
            raise too_long(f"line {number}")
        yield without_nul(line).removeprefix(BYTE_ORDER_MARK)


def line_blocks(file: IO[str]) -> Iterator[tuple[range, str]]:
    """Many whole lines at a time, after their numbers.

    A stray NUL is let through. A block that is all blank comes as one blank line.
    """
    number = 1
    while block := file.read(BATCH_SIZE):
        rest = file.readline(LONGEST_UNIT + 1)
        if len(rest) + len(block) - block.rfind("\n") - 1 > LONGEST_UNIT:
            number += block.count("\n")
            raise too_long(f"line {number}")
        block = (block + rest.removesuffix("\n") if rest else block.removesuffix("\n")).replace(
            BYTE_ORDER_MARK, ""
        )
        if "\0" in block and block.count("\0") > 2 + len(block) // 10:
            without_nul(block)
        numbers = range(number, number := number + block.count("\n") + 1)
        yield (numbers[:1], "") if block.isspace() else (numbers, block)


def numbered_lines(file: IO[str]) -> Iterator[tuple[int, str]]:
    for numbers, block in line_blocks(file):
        yield from zip(numbers, block.split("\n"), strict=True)


def without_nul(text: str) -> str:
    if "\0" not in text:
        return text
    # In UTF-16, NULs stand alone, and there is one in every space.
    head = text[:4000]
    if len(re.findall("(?<!\0)\0(?!\0\0)", head)) > max(1, len(head) // 20):
        raise UnreadableSource(
            "it holds many NUL characters, as UTF-16 does: "
            "name its encoding with --encoding, such as utf-16-le"
        )
    raise UnreadableSource(
        "it holds a NUL character, so it is binary or damaged: leave it out, or remove its NULs"
    )


def too_long(what: str, remedy: str = "split it") -> UnreadableSource:
    return UnreadableSource(f"{what} is over the limit of {LONGEST_UNIT:,} characters: {remedy}")
