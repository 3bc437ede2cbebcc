"""The registry of formats: every module in this folder is one.

They are all loaded to look up a file's name, so each imports its parser only when it reads.
"""

import os
import re
from functools import lru_cache
from importlib import import_module
from pkgutil import iter_modules

from lmstore.readers.compression import compression_of, open_binary, without_compression
from lmstore.readers.reading import DEFAULT_ENCODING, Format, Reading

__all__ = [
    "DEFAULT_ENCODING",
    "FORMATS",
    "FORMAT_NAMES",
    "Reading",
    "compression_of",
    "extension_of",
    "format_named",
    "format_of",
    "open_binary",
    "without_compression",
]

_MODULES = [import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__)]
_REGISTRY: dict[str, Format] = {module.FORMAT.name: module.FORMAT for module in _MODULES}

FORMAT_NAMES = tuple(_REGISTRY)
FORMATS = {extension: each.name for each in _REGISTRY.values() for extension in each.extensions}
"""The name of the format that each extension stands for."""


def format_named(name: str) -> Format:
    return _REGISTRY[name]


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
