"""What a store knows about its sources."""

import json
import os
import re
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Self

from duckdb import DuckDBPyConnection

from lmstore.readers.formats import Reading
from lmstore.runtime.budget import Budget
from lmstore.storage.connection import Header, attach_store, new_connection, value
from lmstore.storage.places import Places, Recorded

_NEW_COLUMNS = """
    select null as absolute_path, null as retired_in, null as pattern, null as inode where false
"""
"""Those that a store of format 2 lacks."""


class Source(NamedTuple):
    """A row of lm_sources."""

    path: str | None
    source_id: int
    name: str
    stamp: str
    content_hash: str
    read_options: str
    named_split: int | None
    dedupe: bool
    superseded: bool
    ingestion_id: int
    retired_in: int | None = None

    @property
    def reading(self) -> Reading:
        return _parsed(self.read_options)

    @property
    def path_fields(self) -> dict[str, str]:
        """What the path pattern finds in the shortest ending of the name that it matches."""
        if not (pattern := self.reading.path_pattern):
            return {}
        parts = self.name.split("/")
        endings = ("/".join(parts[start:]) for start in reversed(range(len(parts))))
        found = next(filter(None, (re.search(pattern, ending) for ending in endings)), None)
        return found.groupdict() if found else {}


class Rejection(NamedTuple):
    """A row of lm_rejections. It keeps the named split, so that a mended file cannot leak."""

    path: str | None
    name: str
    named_split: int | None
    content_hash: str
    reason: str


class NamedFolder(NamedTuple):
    path: str
    glob: str
    """If it has one, only the files that fit it are in the folder's split."""
    inode: str


@dataclass
class Catalog:
    places: Places
    header: Header | None = None
    """None until the store exists."""
    sources: list[Source] = field(default_factory=list)
    rejections: list[Rejection] = field(default_factory=list)
    named_folders: dict[NamedFolder, int] = field(default_factory=dict)
    next_ingestion: int = 1

    @classmethod
    def of(cls, store: Path, budget: Budget) -> Self:
        with new_connection(budget.memory, 1) as connection:
            return cls.read(connection, "store", attach_store(connection, store), store)

    @classmethod
    def read(
        cls, connection: DuckDBPyConnection, database: str, header: Header, store: Path
    ) -> Self:
        """From a store of any format."""

        def rows(table: str, columns: tuple[str, ...]) -> list[Any]:
            wanted = ", ".join(("relative_path", "absolute_path", *columns))
            query = (
                f"select {wanted} from (from {database}.{table} union all by name {_NEW_COLUMNS})"
            )
            return connection.execute(query).fetchall()

        sources = sorted(rows("lm_sources", Source._fields[1:]), key=lambda row: row[2])
        rejections = rows("lm_rejections", Rejection._fields[1:])
        folders = rows("lm_named_folders", ("pattern", "inode", "named_split"))
        places = Places(store)
        recorded = [row[:2] for row in sources + rejections]
        recorded += [
            row[:2] if row[1] else _in_format_2(row[0], recorded, store) for row in folders
        ]
        paths = iter(places.locate(recorded))
        return cls(
            places,
            header,
            [Source(next(paths), *row[2:]) for row in sources],
            [Rejection(next(paths), *row[2:]) for row in rejections],
            {
                NamedFolder(next(paths) or "", glob or "", inode or ""): split
                for *_, glob, inode, split in folders
            },
            value(
                connection,
                f"select coalesce(max(ingestion_id), 0) + 1 from {database}.lm_ingestions",
            ),
        )


def is_source_of(store: Path, file: Path) -> bool:
    catalog = Catalog.of(store, Budget.of())
    paths = {entry.path for entry in catalog.sources if entry.path and not entry.superseded}
    status = file.stat()
    return any(os.path.exists(path) and os.path.samestat(os.stat(path), status) for path in paths)


def _in_format_2(folder: bytes, files: list[Recorded], store: Path) -> Recorded:
    """A named folder had only its relative path, with a closing slash. Its files tell the other."""
    for relative, absolute in files:
        inner = b"/" + (relative or b"").removeprefix(folder)
        if relative and absolute and relative.startswith(folder) and absolute.endswith(inner):
            return folder, absolute.removesuffix(inner)
    return folder, os.path.normpath(os.path.join(os.fsencode(store.resolve().parent), folder))


@cache
def read_options(reading: Reading) -> str:
    return json.dumps(reading._asdict())


@cache
def _parsed(text: str) -> Reading:
    return Reading(**json.loads(text))
