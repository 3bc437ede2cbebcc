"""Compares the files found with the sources stored, and decides what to read, keep and remove."""

import os
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count

from lmstore.ingestion.catalog import Catalog, Locator, Rejection, Source, read_options
from lmstore.ingestion.listing import Found, Listing
from lmstore.ingestion.matching import Match, Matcher
from lmstore.ingestion.request import Request, Summary
from lmstore.readers.formats import DEFAULT_ENCODING, FORMATS, Reading, extension_of, format_of
from lmstore.schema import DEV, SPLITS, TEST
from lmstore.settings import Settings


@dataclass(frozen=True)
class Arrival:
    """A source to read. If that fails, the version that it would replace stays."""

    file: Found
    source: Source
    replaces: int | None


@dataclass
class Plan:
    """The catalog as it will be. Arrivals join `sources` through `accept`."""

    before: Catalog
    settings: Settings
    append: bool = False
    sources: dict[int, Source] = field(default_factory=dict)
    rejections: list[Rejection] = field(default_factory=list)
    named_folders: dict[bytes, int] = field(default_factory=dict)
    arrivals: list[Arrival] = field(default_factory=list)
    lost_held_out: list[Source] = field(default_factory=list)
    """The dev and test files that are gone, and that no new file is known to be."""
    tally: Counter[str] = field(default_factory=Counter)
    rejected_now: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @cached_property
    def earlier_versions(self) -> dict[bytes | None, list[Source]]:
        versions = defaultdict(list)
        for source in self.before.sources:
            if source.superseded:
                versions[source.relative_path].append(source)
        return versions

    def follow(self, known: Source, now: Source) -> None:
        """Gives every stored version of a file its present path, split and treatment."""
        names = ("name", "relative_path", "absolute_path", "named_split", "dedupe")
        changes = {name: getattr(now, name) for name in names}
        for version in self.earlier_versions[known.relative_path]:
            self.sources[version.source_id] = version._replace(**changes)
        stamp = now.stamp if now.content_hash == known.content_hash else known.stamp
        self.sources[known.source_id] = known._replace(**changes, stamp=stamp)

    def keep(self, lost: Source) -> None:
        """Undoes the removal of a file by --sync."""
        if lost.source_id not in self.sources:
            self.tally["removed"] -= 1
            for version in (lost, *self.earlier_versions[lost.relative_path]):
                self.sources[version.source_id] = version

    def accept(self, arrival: Arrival) -> None:
        self.sources[arrival.source.source_id] = arrival.source
        self.tally["replaced" if arrival.replaces and not self.append else "added"] += 1
        if arrival.replaces:
            earlier = self.sources.pop(arrival.replaces)
            # The same bytes read another way are a correction, and no new version.
            if self.append and earlier.content_hash != arrival.source.content_hash:
                self.sources[earlier.source_id] = earlier._replace(superseded=True)

    def reject(self, source: Source, reason: str) -> None:
        paths = source.relative_path, source.absolute_path
        self.rejections.append(
            Rejection(source.name, *paths, source.named_split, source.content_hash, reason)
        )
        self.rejected_now[source.name] = reason

    @property
    def changes_store(self) -> bool:
        """A new stamp or absolute path alone is no reason to write."""
        if self.before.settings is None or len(self.sources) != len(self.before.sources):
            return True
        if self.named_folders != self.before.named_folders:
            return True
        return set(self.rejections) != set(self.before.rejections) or any(
            (now := self.sources.get(old.source_id)) is not old
            and (
                now is None or now._replace(stamp=old.stamp, absolute_path=old.absolute_path) != old
            )
            for old in self.before.sources
        )

    def summary(self) -> Summary:
        counts = {name: self.tally[name] for name in ("added", "replaced", "unchanged", "removed")}
        return Summary(**counts, rejections=self.rejected_now, notes=self.notes)


def plan_ingest(request: Request, listing: Listing, catalog: Catalog) -> Plan:
    settings = catalog.settings or Settings(**request.settings)
    settings.check_agrees(request.settings)
    sources = {source.source_id: source for source in catalog.sources}
    plan = Plan(catalog, settings, request.append, sources)
    _Planner(request, listing, plan).run()
    return plan


class _Planner:
    def __init__(self, request: Request, listing: Listing, plan: Plan) -> None:
        self.request, self.plan = request, plan
        self.locator = Locator(request.store)
        self.matcher = Matcher(listing, plan.before.sources, self.locator)
        self.new_ids = count(max(plan.sources, default=0) + 1)
        self.rejected_splits: dict[object, int | None] = {
            path: rejection.named_split
            for rejection in plan.before.rejections
            for path in (rejection.relative_path, rejection.absolute_path, rejection.content_hash)
            if path and rejection.named_split is not None
        }
        plan.named_folders = dict(plan.before.named_folders)
        for folder, split in listing.named_folders.items():
            plan.named_folders[self.locator.relative(folder)] = SPLITS.index(split)

    def run(self) -> None:
        for match in self.matcher.matches:
            self._place(match)
        if self.request.sync:
            for source in filter(self.matcher.is_in_named_folder, self.matcher.vanished):
                self.plan.tally["removed"] += 1
                for version in (source, *self.plan.earlier_versions[source.relative_path]):
                    self.plan.sources.pop(version.source_id, None)
        self._keep_untried_rejections()
        self.plan.lost_held_out = [
            each for each in self.matcher.vanished if each.named_split in (DEV, TEST)
        ]
        if renamed := len(self.matcher.renamed):
            self.plan.notes.append(f"{renamed} renamed file(s) were recognised, and count once")
        self._note_identical_files()

    def _place(self, match: Match) -> None:
        plan, same = self.plan, match.same_content
        untouched = (
            same and same.stamp == match.file.stamp and same.relative_path == match.relative_path
        )
        if (
            untouched
            and match.file.input.asks_nothing
            and not (self.request.dedupe or match.file.problem)
        ):
            plan.tally["unchanged"] += 1
            return
        source = self._described(match)
        moved_away = match.at_path and match.at_path.source_id in self.matcher.renamed
        predecessor = None if moved_away else match.at_path
        if known := same or predecessor:
            plan.follow(known, source)
        if predecessor and same and predecessor is not same:
            # Another file was renamed over this one.
            if self.request.append:
                plan.sources[predecessor.source_id] = predecessor._replace(superseded=True)
            else:
                del plan.sources[predecessor.source_id]
                plan.tally["removed"] += 1

        if match.file.problem:
            plan.reject(source, match.file.problem)
        elif same and (source.reading, source.path_fields) == (same.reading, same.path_fields):
            plan.tally["unchanged" if source.named_split == same.named_split else "replaced"] += 1
        else:
            fresh = source._replace(
                source_id=next(self.new_ids), ingestion_id=plan.before.next_ingestion
            )
            plan.arrivals.append(Arrival(match.file, fresh, known.source_id if known else None))

    def _described(self, match: Match) -> Source:
        """The source that this file is now. What the request leaves open is inherited."""
        file, path, known = match.file, match.relative_path, match.same_content or match.at_path
        real_path = os.fsencode(file.real_path) if path else None
        split = SPLITS.index(file.input.split) if file.input.split else None
        for earlier in (known, match.at_path):
            if split is None and earlier:
                split = earlier.named_split
        if split is None and self.rejected_splits:
            keys = (
                key for key in (path, real_path, file.content_hash) if key in self.rejected_splits
            )
            split = self.rejected_splits.get(next(keys, None))
        if split is None and path and not known and self.plan.named_folders:
            split = self._split_of_folder(path)
        if known and known is match.at_path and self._is_where_recorded(known, path):
            name, path = known.name, known.relative_path
        else:
            name = self.locator.name(file.path) if path else f"<{file.label} {file.hashed()[:12]}>"
        return Source(
            known.source_id if known else 0,
            name,
            path,
            real_path,
            file.stamp,
            file.content_hash,
            read_options(_reading(file, known, match.same_content is not None)),
            split,
            self.request.dedupe or bool(known and known.dedupe),
            False,
            known.ingestion_id if known else 0,
        )

    def _split_of_folder(self, path: bytes) -> int | None:
        """That of the innermost folder around the path that was named for one."""
        around = [
            folder
            for folder in self.plan.named_folders
            if path.startswith(folder) and not path.startswith(folder + b"../")
        ]
        return self.plan.named_folders[max(around, key=len)] if around else None

    def _is_where_recorded(self, source: Source, found_at: bytes | None) -> bool:
        """If so, a second spelling of its path leaves its name as it is."""
        return source.relative_path == found_at or os.path.lexists(self.locator.places(source)[0])

    def _keep_untried_rejections(self) -> None:
        tried = {match.relative_path for match in self.matcher.matches} | {None}
        for rejection in self.plan.before.rejections:
            if rejection.relative_path in tried or self.matcher.is_gone(rejection):
                continue
            is_folder = os.path.isdir(self.locator.places(rejection)[0])
            if not (is_folder and self.matcher.is_in_named_folder(rejection)):
                self.plan.rejections.append(rejection)

    def _note_identical_files(self) -> None:
        if self.request.dedupe or not self.plan.arrivals:
            return
        leaving = {arrival.replaces for arrival in self.plan.arrivals}
        first_names = {
            source.content_hash: source.name
            for source in self.plan.sources.values()
            if source.source_id not in leaving and not source.superseded
        }
        pairs = [
            (source.name, other)
            for source in (arrival.source for arrival in self.plan.arrivals)
            if (other := first_names.setdefault(source.content_hash, source.name)) != source.name
        ]
        if pairs:
            self.plan.notes.append(
                f"{len(pairs)} source(s) are identical to another, such as {pairs[0][0]} and "
                f"{pairs[0][1]}. Both count; --dedupe skips repeated documents"
            )


def _reading(file: Found, known: Source | None, is_same_content: bool) -> Reading:
    given, old = file.input, known.reading if known else Reading("text")
    # A format that was once named for a file stays, unless its extension now names another.
    renamed = known and not file.label and not file.path.endswith(known.name)
    same_extension = known and not (renamed and format_of(known.name) != format_of(file.path))
    if is_same_content and renamed and extension_of(file.path) not in FORMATS:
        same_extension = True
    kind = given.input_format or (old.format if same_extension else format_of(file.path))
    encoding = given.encoding or DEFAULT_ENCODING
    # Bytes that were valid UTF-8 are UTF-8, whichever encoding their neighbours need.
    if is_same_content and (given.encoding is None or old.encoding == DEFAULT_ENCODING):
        encoding = old.encoding
    text_field = (
        old.text_field if kind in ("text", "conllu") else given.text_field or old.text_field
    )
    return Reading(kind, encoding, text_field, given.path_pattern or old.path_pattern)
