"""What a store knows about its sources, and how paths are recorded in it."""

import json
import os
import re
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Self

from duckdb import DuckDBPyConnection

from lmstore.readers.formats import Reading
from lmstore.settings import Settings


class Source(NamedTuple):
    """A row of lm_sources. Its two paths let the store move with its text, or without it."""

    source_id: int
    name: str
    relative_path: bytes | None
    absolute_path: bytes | None
    stamp: str
    content_hash: str
    read_options: str
    named_split: int | None
    dedupe: bool
    superseded: bool
    ingestion_id: int

    @property
    def reading(self) -> Reading:
        return _parsed(self.read_options)

    @property
    def path_fields(self) -> dict[str, str]:
        """What the path pattern finds in the shortest ending of the name that it matches."""
        if not (pattern := self.reading.path_pattern):
            return {}
        parts = self.name.split(os.sep)
        endings = ("/".join(parts[start:]) for start in reversed(range(len(parts))))
        found = next(filter(None, (re.search(pattern, ending) for ending in endings)), None)
        return found.groupdict() if found else {}


class Rejection(NamedTuple):
    """A row of lm_rejections. It keeps the named split, so that a mended file cannot leak."""

    name: str
    relative_path: bytes | None
    absolute_path: bytes | None
    named_split: int | None
    content_hash: str
    reason: str


@dataclass
class Catalog:
    settings: Settings | None = None
    """None until the store exists."""
    sources: list[Source] = field(default_factory=list)
    rejections: list[Rejection] = field(default_factory=list)
    next_ingestion: int = 1
    named_folders: dict[bytes, int] = field(default_factory=dict)

    @classmethod
    def read(cls, connection: DuckDBPyConnection, database: str, settings: Settings) -> Self:
        def rows(columns: str, table: str) -> list[Any]:
            return connection.execute(f"select {columns} from {database}.{table}").fetchall()

        sources = list(map(Source._make, rows(", ".join(Source._fields), "lm_sources")))
        rejections = list(map(Rejection._make, rows(", ".join(Rejection._fields), "lm_rejections")))
        [(ingestions,)] = rows("coalesce(max(ingestion_id), 0)", "lm_ingestions")
        return cls(
            settings, sources, rejections, ingestions + 1, dict(rows("*", "lm_named_folders"))
        )


class Locator:
    """Paths as seen from one store's folder."""

    def __init__(self, store: Path) -> None:
        self._folder = os.path.join(os.path.dirname(os.path.realpath(store)), "")
        self._relative_folders: dict[str, str] = {}

    def relative(self, path: str) -> bytes:
        folder, _, name = path.rpartition(os.sep)
        if folder not in self._relative_folders:
            relative = os.path.relpath(folder or os.sep, self._folder)
            self._relative_folders[folder] = "" if relative == "." else relative + os.sep
        return os.fsencode(self._relative_folders[folder] + name)

    def name(self, path: str) -> str:
        return os.fsencode(path.removeprefix(self._folder)).decode(errors="backslashreplace")

    def places(self, entry: Source | Rejection) -> list[str]:
        """Where its file would be now: as recorded from the store's folder, or from the root."""
        if entry.relative_path is None or entry.absolute_path is None:
            return []
        moved_along = os.path.normpath(self._folder + os.fsdecode(entry.relative_path))
        return [moved_along, os.fsdecode(entry.absolute_path)]


@cache
def read_options(reading: Reading) -> str:
    return json.dumps(reading._asdict())


@cache
def _parsed(text: str) -> Reading:
    return Reading(**json.loads(text))
