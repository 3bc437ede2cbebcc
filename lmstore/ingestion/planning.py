"""Compares the files found with the sources stored, and decides what to read, keep and remove."""

import os
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import count

from lmstore.ingestion.catalog import Catalog, Locator, Rejection, Source, read_options
from lmstore.ingestion.listing import UNSETTLED, Found, Listing
from lmstore.ingestion.request import Request, Summary
from lmstore.reading.formats import DEFAULT_ENCODING, Reading, format_of
from lmstore.schema import SPLITS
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
    arrivals: list[Arrival] = field(default_factory=list)
    tally: Counter[str] = field(default_factory=Counter)
    rejected_now: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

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
        self.rejections.append(Rejection(source.name, *paths, source.named_split, reason))
        self.rejected_now[source.name] = reason

    @property
    def changes_store(self) -> bool:
        """A new stamp or absolute path alone is no reason to write."""
        if self.before.settings is None or len(self.sources) != len(self.before.sources):
            return True
        return set(self.rejections) != set(self.before.rejections) or any(
            (now := self.sources.get(old.source_id)) is not old
            and (
                now is None or now._replace(stamp=old.stamp, absolute_path=old.absolute_path) != old
            )
            for old in self.before.sources
        )

    def summary(self) -> Summary:
        counts = (self.tally[name] for name in ("added", "replaced", "unchanged", "removed"))
        return Summary(*counts, rejections=self.rejected_now, notes=self.notes)  # type: ignore[misc]


def plan_ingest(request: Request, listing: Listing, catalog: Catalog) -> Plan:
    settings = catalog.settings or Settings(**request.settings)
    settings.check_agrees(request.settings)
    sources = {source.source_id: source for source in catalog.sources}
    plan = Plan(catalog, settings, request.append, sources)
    _Planner(request, listing, plan).run()
    return plan


class _Planner:
    def __init__(self, request: Request, listing: Listing, plan: Plan) -> None:
        self.request, self.plan, self.files = request, plan, listing.files
        self.folders = tuple(listing.folders)
        self.locator = Locator(request.store)
        self.new_ids = count(max(plan.sources, default=0) + 1)
        self.current = [source for source in plan.before.sources if not source.superseded]
        self.earlier_versions = defaultdict(list)
        for source in plan.before.sources:
            if source.superseded:
                self.earlier_versions[source.relative_path].append(source.source_id)
        self.relative_paths = [
            None if file.label else self.locator.relative(file.path) for file in self.files
        ]
        self.rejected_splits = {
            path: rejection.named_split
            for rejection in plan.before.rejections
            for path in (rejection.relative_path, rejection.absolute_path)
            if path
        }

    def run(self) -> None:
        at_path = self._stored_at_each_path()
        unmoved = set()
        waiting = []
        for file, path, stored in zip(self.files, self.relative_paths, at_path, strict=True):
            if stored and file.stamp == stored.stamp and not file.stamp.startswith(UNSETTLED):
                file.content_hash = stored.content_hash
            if stored and (file.hashed() == stored.content_hash or file.problem):
                unmoved.add(stored.source_id)
                self._place(file, path, stored, stored)
            else:
                waiting.append((file, path, stored))

        # Content that has left its path and turns up at another one was renamed.
        found_ids = {stored.source_id for stored in at_path if stored}
        gone = [
            source
            for source in self.current
            if source.source_id not in found_ids and self._is_gone(source)
        ]
        displaced = defaultdict(list)
        for source in gone + [stored for _, _, stored in waiting if stored]:
            displaced[source.content_hash].append(source)
        moved = [
            _take_nearest(displaced.get(file.hashed(), []), file) if not file.label else None
            for file, _, _ in waiting
        ]
        moved_ids = {source.source_id for source in moved if source}
        for (file, path, stored), same_content in zip(waiting, moved, strict=True):
            self._place(
                file,
                path,
                stored,
                same_content,
                vacated=bool(stored and stored.source_id in moved_ids),
            )

        if self.request.sync:
            for source in gone:
                if source.source_id not in moved_ids and self._is_in_named_folder(source):
                    self.plan.tally["removed"] += 1
                    for source_id in (
                        source.source_id,
                        *self.earlier_versions[source.relative_path],
                    ):
                        self.plan.sources.pop(source_id, None)
        self._keep_untried_rejections()
        if moved_ids:
            self.plan.notes.append(
                f"{len(moved_ids)} renamed file(s) were recognised, and still count once"
            )
        self._note_identical_files()

    def _stored_at_each_path(self) -> list[Source | None]:
        unclaimed = {
            source.relative_path: source for source in self.current if source.relative_path
        }
        stored = [unclaimed.pop(path, None) if path else None for path in self.relative_paths]
        # What is left is known by its real path if it was reached through a link, or if the store
        # moved and its text did not; and by its content if it has no path.
        others: dict[object, Source] = {
            source.absolute_path: source for source in unclaimed.values()
        }
        others |= {
            source.content_hash: source for source in self.current if not source.relative_path
        }
        return [
            source or others.pop(file.hashed() if file.label else os.fsencode(file.real_path), None)
            for file, source in zip(self.files, stored, strict=True)
        ]

    def _place(
        self,
        file: Found,
        path: bytes | None,
        stored: Source | None,
        same_content: Source | None,
        vacated: bool = False,
    ) -> None:
        """`stored` had this path, and `same_content` these bytes. `vacated`: `stored` moved away."""
        plan = self.plan
        known = same_content or stored
        source = self._described(
            file, path, known, stored, is_same_content=same_content is not None
        )
        if vacated:
            stored = None
        if known and known is (same_content or stored):
            self._follow(known, source)
        if stored and same_content and stored is not same_content:
            # Another file was renamed over this one.
            del plan.sources[stored.source_id]
            plan.tally["removed"] += 1
            if self.request.append:
                plan.sources[stored.source_id] = stored._replace(superseded=True)
                plan.tally["removed"] -= 1

        if file.problem:
            plan.reject(source, file.problem)
        elif (
            same_content
            and source.read_options == same_content.read_options
            and (source.name == same_content.name or source.path_fields == same_content.path_fields)
        ):
            plan.tally[
                "unchanged" if source.named_split == same_content.named_split else "replaced"
            ] += 1
        else:
            replaced = same_content or stored
            fresh = source._replace(
                source_id=next(self.new_ids), ingestion_id=plan.before.next_ingestion
            )
            plan.arrivals.append(Arrival(file, fresh, replaced.source_id if replaced else None))

    def _described(
        self,
        file: Found,
        path: bytes | None,
        known: Source | None,
        stored: Source | None,
        is_same_content: bool,
    ) -> Source:
        """The source that this file is now. What the request leaves open is inherited."""
        real_path = os.fsencode(file.real_path) if path else None
        splits = (
            SPLITS.index(file.input.split) if file.input.split else None,
            known and known.named_split,
            stored and stored.named_split,
            self.rejected_splits.get(path or b"", self.rejected_splits.get(real_path or b"")),
        )
        # A second spelling of a stored file's path leaves its name as it is.
        keeps_name = known and (
            not path
            or (known.relative_path != path and known is stored and self._exists_as_recorded(known))
        )
        name = (
            known.name
            if known and keeps_name
            else self.locator.name(file.path)
            if path
            else f"<{file.label} {file.hashed()[:12]}>"
        )
        return Source(
            source_id=0,
            name=name,
            relative_path=known.relative_path if known and keeps_name else path,
            absolute_path=real_path,
            stamp=file.stamp,
            content_hash=file.content_hash,
            read_options=read_options(_reading(file, known, is_same_content)),
            named_split=next((split for split in splits if isinstance(split, int)), None),
            dedupe=self.request.dedupe or bool(known and known.dedupe),
            superseded=False,
            ingestion_id=0,
        )

    def _follow(self, known: Source, now: Source) -> None:
        """Gives every stored version of a file its present path, split and treatment."""
        if now[1:6] == known[1:6] and now[7:9] == known[7:9]:
            return
        names = ("name", "relative_path", "absolute_path", "named_split", "dedupe")
        changes = {name: getattr(now, name) for name in names}
        for source_id in self.earlier_versions[known.relative_path]:
            self.plan.sources[source_id] = self.plan.sources[source_id]._replace(**changes)
        stamp = now.stamp if now.content_hash == known.content_hash else known.stamp
        self.plan.sources[known.source_id] = known._replace(**changes, stamp=stamp)

    def _exists_as_recorded(self, source: Source) -> bool:
        return os.path.lexists(self.locator.places(source)[0])

    def _is_gone(self, entry: Source | Rejection) -> bool:
        places = self.locator.places(entry)
        if places and places[0].startswith(self.folders):
            del places[1:]
        return bool(places) and all(map(_is_missing, places))

    def _is_in_named_folder(self, entry: Source | Rejection) -> bool:
        return any(place.startswith(self.folders) for place in self.locator.places(entry))

    def _keep_untried_rejections(self) -> None:
        tried = set(self.relative_paths)
        for rejection in self.plan.before.rejections:
            places = self.locator.places(rejection)
            mended_folder = (
                places
                and os.path.isdir(places[0])
                and os.path.join(places[0], "").startswith(self.folders)
            )
            if (
                places
                and rejection.relative_path not in tried
                and not (self._is_gone(rejection) or mended_folder)
            ):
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
    same_extension = known and (file.label or format_of(known.name) == format_of(file.path))
    kind = given.input_format or (old.format if same_extension else format_of(file.path))
    encoding = given.encoding or DEFAULT_ENCODING
    # Bytes that were valid UTF-8 are UTF-8, whichever encoding their neighbours need.
    if is_same_content and (given.encoding is None or old.encoding == DEFAULT_ENCODING):
        encoding = old.encoding
    text_field = (
        old.text_field if kind in ("text", "conllu") else given.text_field or old.text_field
    )
    return Reading(kind, encoding, text_field, given.path_pattern or old.path_pattern)


def _take_nearest(candidates: list[Source], file: Found) -> Source | None:
    """Of sources with the same content, the one that was this very file, or else any."""
    inode = file.stamp.removeprefix(UNSETTLED).partition(":")[0]
    for place, source in enumerate(candidates[-100:], max(0, len(candidates) - 100)):
        if source.stamp.removeprefix(UNSETTLED).partition(":")[0] == inode:
            return candidates.pop(place)
    return candidates.pop() if candidates else None


def _is_missing(path: str) -> bool:
    """Known to be absent. A path that cannot be looked at is not."""
    try:
        os.lstat(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False
