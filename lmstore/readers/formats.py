"""Which format and compression a file's name stands for, and how a source is to be read."""

import os
import re
from functools import lru_cache
from typing import IO, Any, NamedTuple

FORMATS = {
    ".txt": "text",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
    ".csv": "csv",
    ".tsv": "tsv",
    ".parquet": "parquet",
    ".pq": "parquet",
    ".conllu": "conllu",
}
COMPRESSIONS = ("gz", "bz2", "xz", "zst")
DEFAULT_ENCODING = "utf-8"


class Reading(NamedTuple):
    """Everything besides its bytes that decides which documents a source gives."""

    format: str
    encoding: str = DEFAULT_ENCODING
    text_field: str = "text"
    path_pattern: str = ""
    id_field: str = ""
    strip_html: bool = False
    no_header: bool = False
    max_bad_records: int = 0
    format_given: bool = False
    """The user named the format, so text that looks like something else is read all the same."""


class Format(NamedTuple):
    name: str
    has_records: bool
    annotated: bool


FORMAT_NAMES = tuple(dict.fromkeys(FORMATS.values()))


def format_named(name: str) -> Format:
    return Format(name, name not in ("text", "conllu"), name == "conllu")


def compression_of(path: str) -> str | None:
    extension = path.rpartition(".")[2].lower()
    return extension if extension in COMPRESSIONS else None


def without_compression(path: str) -> str:
    return path.rpartition(".")[0] if compression_of(path) else path


def extension_of(path: str) -> str:
    """In lower case, and from under any compression: `.csv` for `A.CSV.gz`."""
    return os.path.splitext(without_compression(path))[1].lower()


def format_of(path: str) -> str:
    return _format_ending_in(os.path.basename(path).lstrip(".").partition(".")[2])


@lru_cache
def _format_ending_in(extensions: str) -> str:
    # A name such as `a.parquet.gzip` tells of the compression inside the file.
    inner = re.sub(r"(?i)(?<=\.parquet)\.(gzip|snappy|zstd|brotli|lz4)$", "", f"a.{extensions}")
    return FORMATS.get(extension_of(inner), "text")


def open_binary(path: str, mode: Any = "rb") -> IO[bytes]:
    compression = compression_of(path)
    if compression is None:
        return open(path, mode)
    from xopen import xopen

    return xopen(path, mode, format=compression, threads=0)
