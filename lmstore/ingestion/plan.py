"""A store's catalog as it will be."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from lmstore.ingestion.request import Summary
from lmstore.schema import HELD_OUT
from lmstore.settings import Settings
from lmstore.sources.found import UNSETTLED, Found
from lmstore.storage.catalog import Catalog, NamedFolder, Rejection, Source
from lmstore.storage.upkeep import WITHHOLDS


@dataclass(frozen=True)
class Arrival:
    """A source to read. If that fails, the version that it would replace stays."""

    file: Found
    source: Source
    replaces: int | None
    had_ids: bool = False
    """Whether that version's records have ids, from the same field."""


@dataclass
class Plan:
    """Arrivals join `sources` through `accept`. A source that is dropped from there is erased."""

    before: Catalog
    settings: Settings
    sources: dict[int, Source]
    rejections: list[Rejection]
    named_folders: dict[NamedFolder, int]
    append: bool = False
    arrivals: list[Arrival] = field(default_factory=list)
    tally: Counter[str] = field(default_factory=Counter)
    rejected_now: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @classmethod
    def keeping(cls, catalog: Catalog, settings: Settings) -> Self:
        """One that changes nothing."""
        sources = {source.source_id: source for source in catalog.sources}
        return cls(catalog, settings, sources, [*catalog.rejections], {**catalog.named_folders})

    def copy(self) -> Self:
        changing = ("sources", "rejections", "tally", "rejected_now", "notes")
        return replace(self, **{name: getattr(self, name).copy() for name in changing})

    @cached_property
    def _earlier_versions(self) -> dict[str | None, list[Source]]:
        versions = defaultdict(list)
        for source in self.before.sources:
            if source.superseded:
                versions[source.path].append(source)
        return versions

    def follow(self, known: Source, now: Source) -> None:
        """Gives every stored version of a file its present path, split and treatment."""
        changes = {name: getattr(now, name) for name in ("name", "path", "named_split", "dedupe")}
        for version in self._earlier_versions[known.path]:
            self.sources[version.source_id] = version._replace(**changes)
        stamp = now.stamp if now.content_hash == known.content_hash else known.stamp
        self.sources[known.source_id] = known._replace(**changes, stamp=stamp)

    def retire(self, source_id: int) -> None:
        """Takes a version out of the counts and views. Runs that used it keep its text."""
        source = self.sources[source_id]
        retired_in = source.retired_in or self.before.next_ingestion
        self.sources[source_id] = source._replace(superseded=True, retired_in=retired_in)

    def retire_all_versions(self, source: Source) -> None:
        for version in (source, *self._earlier_versions[source.path]):
            self.retire(version.source_id)
        self.tally["removed"] += 1

    def supersede(self, source_id: int) -> None:
        """Makes way for another version of a file."""
        if self.append:
            self.sources[source_id] = self.sources[source_id]._replace(superseded=True)
        else:
            self.retire(source_id)

    def accept(self, arrival: Arrival) -> None:
        self.sources[arrival.source.source_id] = arrival.source
        self.tally["replaced" if arrival.replaces and not self.append else "added"] += 1
        if arrival.replaces:
            # The same bytes read another way are a correction, and no new version.
            is_reread = self.sources[arrival.replaces].content_hash == arrival.source.content_hash
            (self.retire if is_reread else self.supersede)(arrival.replaces)

    def reject(self, source: Source, reason: str) -> None:
        self.rejections.append(
            Rejection(source.path, source.name, source.named_split, source.content_hash, reason)
        )
        self.rejected_now[source.name] = reason

    @cached_property
    def has_ids(self) -> bool:
        return any(arrival.source.reading.id_field for arrival in self.arrivals)

    @property
    def named_splits(self) -> set[int | None]:
        return {source.named_split for source in self.sources.values() if not source.retired_in}

    @property
    def changes_store(self) -> bool:
        before = self.before
        if before.header is None or len(self.sources) != len(before.sources):
            return True
        if WITHHOLDS not in before.header.rows and {None} < self.named_splits & {None, *HELD_OUT}:
            return True
        return (
            self.named_folders != before.named_folders
            or set(self.rejections) != set(before.rejections)
            or any(_differs(old, self.sources.get(old.source_id)) for old in before.sources)
        )

    @property
    def has_work(self) -> bool:
        return bool(self.arrivals) or self.changes_store

    def summary(self) -> Summary:
        counts = {name: self.tally[name] for name in ("added", "replaced", "unchanged", "removed")}
        return Summary(**counts, rejections=self.rejected_now, notes=self.notes)


def _differs(old: Source, new: Source | None) -> bool:
    """A new stamp alone is worth writing only if it saves a download or opening an archive."""
    if new is old or new is None:
        return new is None
    is_local = new.stamp[:1].isdigit() or new.stamp.startswith(UNSETTLED)
    return old != (new._replace(stamp=old.stamp) if is_local else new)
