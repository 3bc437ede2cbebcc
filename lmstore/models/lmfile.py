"""The .lm file: a preamble, a model's arrays, and a JSON index that also describes the model.

A method that has no lower orders of its own is followed by its model of each, in the same form.
"""

import json
import mmap
import os
import shutil
import struct
import tempfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import IO, Any

import numpy as np
import pyarrow as pa

from lmstore.errors import LmstoreError, UnreadableSource
from lmstore.models.backoff import BackoffArrays, Level
from lmstore.models.lexicon import Lexicon
from lmstore.runtime.arrays import Floats, from_strings
from lmstore.settings import Settings

_SIGNATURE = b"\x89lmstore"
VERSION = 1
SINGLE, DOUBLE = "<f4", "<f8"
"""Exported files have single precision, as KenLM's do. Temporary ones lose nothing."""

_MAGIC = _SIGNATURE + b"\r\n\x1a\n"
"""Its end shows whether a transfer as text has changed the line ends."""
_PREAMBLE = struct.Struct("<12sIQQI")
"""The magic bytes, the version, where the index starts, the file's size, and the index's CRC-32."""
_ALIGNMENT = 64
_SAMPLE = 10_000
_ITEMS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Description:
    """All that a model holds besides its arrays."""

    smoothing: str
    settings: Settings | None = None
    """None if the model has no text settings, and takes words exactly as they are written."""
    scores_only: bool = False
    gives_zeros: bool = False
    trained_tokens: int | None = None
    stored_tokens: int | None = None
    """Of all splits, in the store that the model came from."""
    new_word_share: float | None = None
    """The chance that a token is a word which train lacks."""


@dataclass(frozen=True, eq=False)
class Mapped:
    """An open .lm file."""

    description: Description
    arrays: BackoffArrays
    content: memoryview
    """From its start to the end of the file."""

    @property
    def following(self) -> list["Mapped"]:
        start = _aligned(_PREAMBLE.unpack_from(self.content)[3])
        if start >= len(self.content):
            return []
        model = parsed(self.content[start:])
        return [model, *model.following]

    @property
    def checksum(self) -> int:
        return _PREAMBLE.unpack_from(self.content)[-1]


class Writer:
    """Writes a model's levels in pieces. `room` is the most n-grams of each length from 2 up."""

    def __init__(
        self, file: IO[bytes], lexicon: Lexicon, unigrams: Floats, room: Sequence[int], floats: str
    ) -> None:
        self._file, self._end = file, _PREAMBLE.size
        self._arrays: dict[str, dict[str, Any]] = {}
        self._order, self._sample = len(room) + 1, 0
        text, offsets = from_strings(lexicon.words)
        for name, dtype, array in (
            ("text", "u1", text),
            ("offsets", "<i4", offsets),
            ("hashes", "<u8", lexicon.hashes),
            ("skips", "<i4", lexicon.skips),
            ("unigrams", floats, unigrams),
        ):
            self._reserve(name, dtype, len(array))
            self._append(name, array)
        for n, (contexts, rows) in enumerate(zip([len(lexicon), *room], room, strict=False), 2):
            dtypes = "<i8", floats, "<i4", "<i4", floats
            lengths = contexts + 1, contexts, rows, rows, rows
            for field, dtype, length in zip(Level._fields, dtypes, lengths, strict=True):
                self._reserve(f"{field}_{n}", dtype, length)
            self._append(f"starts_{n}", np.zeros(1))

    def append(self, levels: Sequence[Level]) -> None:
        """Adds the n-grams that begin with the next range of words."""
        for n, level in enumerate(levels, 2):
            self._append(f"starts_{n}", level.starts[1:], self._arrays[f"words_{n}"]["length"])
            for field in Level._fields[1:]:
                self._append(f"{field}_{n}", getattr(level, field))

    def finish(self, description: Description, log2_unseen_backoff: float) -> None:
        settings = description.settings
        index = json.dumps(
            vars(description)
            | {
                "settings": settings and settings.rows(),
                "order": self._order,
                "log2_unseen_backoff": log2_unseen_backoff,
                "sample": self._sample,
                "arrays": self._arrays,
            }
        ).encode()
        self._file.seek(self._end)
        self._file.write(index)
        self._file.seek(0)
        size = self._end + len(index)
        self._file.write(_PREAMBLE.pack(_MAGIC, VERSION, self._end, size, zlib.crc32(index)))
        self._file.flush()

    def _reserve(self, name: str, dtype: str, length: int) -> None:
        offset = _aligned(self._end)
        self._arrays[name] = {"dtype": dtype, "offset": offset, "length": 0}
        self._end = offset + length * np.dtype(dtype).itemsize

    def _append(self, name: str, array: np.ndarray, added: int = 0) -> None:
        entry = self._arrays[name]
        dtype = np.dtype(entry["dtype"])
        if not entry["length"]:
            # Each array's first items go into the index, so that its CRC tells models apart.
            self._sample = zlib.crc32(array[:_SAMPLE].astype(dtype).data, self._sample)
        self._file.seek(entry["offset"] + entry["length"] * dtype.itemsize)
        for start in range(0, len(array), _ITEMS_AT_ONCE):
            part = array[start : start + _ITEMS_AT_ONCE]
            self._file.write(np.ascontiguousarray(part + added if added else part, dtype).data)
        entry["length"] += len(array)


def write(file: IO[bytes], description: Description, arrays: BackoffArrays) -> None:
    writer = Writer(file, arrays.lexicon, arrays.unigrams, arrays.sizes[1:], SINGLE)
    writer.append(arrays.levels)
    writer.finish(description, arrays.log2_unseen_backoff)


def append(file: IO[bytes], model: Mapped) -> None:
    """Writes another model after those that the file has."""
    with tempfile.TemporaryFile(prefix="lmstore-") as own:
        write(own, model.description, model.arrays)
        own.seek(0)
        file.seek(_aligned(file.seek(0, os.SEEK_END)))
        shutil.copyfileobj(own, file)
    file.flush()


def is_lm_file(path: str | os.PathLike[str]) -> bool:
    # A pipe can be read only once, and cannot be mapped.
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        first = file.read(len(_SIGNATURE))
    return bool(first) and _SIGNATURE.startswith(first)


def mapped(file: IO[bytes], writable: bool = False) -> Mapped:
    """The model in an open file, which may then be closed."""
    access = mmap.ACCESS_WRITE if writable else mmap.ACCESS_READ
    return parsed(memoryview(mmap.mmap(file.fileno(), 0, access=access)))


def parsed(content: memoryview) -> Mapped:
    index = _index_of(content)

    def array(name: str) -> np.ndarray:
        entry = index["arrays"][name]
        return np.frombuffer(content, entry["dtype"], entry["length"], entry["offset"])

    hashes, buffers = array("hashes"), (pa.py_buffer(array(name)) for name in ("offsets", "text"))
    words = pa.StringArray.from_buffers(len(hashes), *buffers)
    try:
        # Arrow trusts a string's offsets, so wrong ones could crash the process.
        words.view(pa.binary()).validate(full=True)
        settings = index["settings"] and Settings.from_rows(index["settings"])
    except (pa.ArrowException, LmstoreError, KeyError) as error:
        raise _damaged("its words or settings cannot be read") from error
    levels = [
        Level._make(array(f"{field}_{n}") for field in Level._fields)
        for n in range(2, index["order"] + 1)
    ]
    lexicon = Lexicon(words, hashes, array("skips"))
    described = {each.name: index[each.name] for each in fields(Description)}
    described["settings"] = settings
    return Mapped(
        Description(**described),
        BackoffArrays(lexicon, array("unigrams"), levels, index["log2_unseen_backoff"]),
        content,
    )


def _index_of(content: memoryview) -> dict[str, Any]:
    if len(content) < _PREAMBLE.size:
        raise _damaged("it is cut short")
    magic, version, start, size, checksum = _PREAMBLE.unpack_from(content)
    if magic != _MAGIC:
        raise _damaged("its first bytes were changed")
    if version > VERSION:
        raise UnreadableSource(
            f"it has format version {version}, which is newer than this lmstore's {VERSION}: "
            "upgrade lmstore"
        )
    if len(content) < size:
        raise _damaged(f"it is cut short, at {len(content):,} of its {size:,} bytes")
    if zlib.crc32(content[start:size]) != checksum:
        raise _damaged("its index fails its checksum")
    return json.loads(bytes(content[start:size]))


def _aligned(offset: int) -> int:
    return offset + -offset % _ALIGNMENT


def _damaged(problem: str) -> UnreadableSource:
    return UnreadableSource(f"it is not a whole .lm file, since {problem}: copy or export it again")
