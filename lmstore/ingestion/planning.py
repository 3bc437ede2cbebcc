"""Compares the files found with the sources stored, and decides what to read, keep and remove."""

import os
from itertools import count

from lmstore.errors import LmstoreError
from lmstore.ingestion.matching import Match, Matcher
from lmstore.ingestion.plan import Arrival, Plan
from lmstore.ingestion.request import Request
from lmstore.readers.formats import DEFAULT_ENCODING, FORMATS, Reading, extension_of, format_of
from lmstore.schema import HELD_OUT, SPLITS
from lmstore.settings import Settings
from lmstore.sources.addresses import is_url
from lmstore.sources.found import Found, Listing, parents
from lmstore.sources.inputs import fits
from lmstore.storage.catalog import Catalog, NamedFolder, Source, read_options
from lmstore.storage.output import is_own_output


def plan_ingest(request: Request, listing: Listing, catalog: Catalog) -> Plan:
    if request.sync and listing.empty:
        raise LmstoreError(
            f"{listing.empty[0]} is empty, so --sync would remove all its sources: "
            "use `lmstore remove` if that is meant"
        )
    settings = catalog.header.settings if catalog.header else Settings(**request.settings)
    settings.check_agrees(request.settings)
    plan = Plan.keeping(catalog, settings)
    plan.append = request.append
    _Planner(request, listing, plan).run()
    return plan


class _Planner:
    def __init__(self, request: Request, listing: Listing, plan: Plan) -> None:
        self.request, self.listing, self.plan = request, listing, plan
        self._pass_over_own_outputs()
        self.matcher = Matcher(listing, [*plan.sources.values()])
        self.new_ids = count(max(plan.sources, default=0) + 1)
        self.rejected_splits = {
            key: rejection.named_split
            for rejection in plan.rejections
            for key in (rejection.path, rejection.content_hash)
            if key and rejection.named_split is not None
        }

    def run(self) -> None:
        self._name_folders()
        self._forget_tried_rejections()
        for match in self.matcher.matches:
            self._place(match)
        if self.request.sync:
            self._remove_vanished()
        if renamed := len(self.matcher.renamed):
            self.plan.notes.append(f"{renamed} renamed file(s) were recognised, and count once")
        self._note_identical_files()

    def _pass_over_own_outputs(self) -> None:
        """A report or an export holds words of every split."""
        stored = {each.path: each for each in self.plan.sources.values() if not each.superseded}
        own = {
            file.path
            for file in self.listing.files
            if not (file.is_named or file.problem or is_url(file.path))
            if not (file.path in stored and stored[file.path].stamp == file.stamp)
            if is_own_output(file.content)
        }
        self.listing.files = [file for file in self.listing.files if file.path not in own]
        self.plan.rejections = [each for each in self.plan.rejections if each.path not in own]
        for path in own & stored.keys():
            self.plan.retire_all_versions(stored[path])
        if own:
            self.plan.notes.append(
                f"{len(own)} report(s), chart(s) or model(s) were passed over, such as "
                f"{self.plan.before.places.name(min(own))}"
            )

    def _name_folders(self) -> None:
        named, places = self.plan.named_folders, self.plan.before.places
        has_new_files = not all(match.known for match in self.matcher.matches)
        for folder in [folder for folder in named if self.listing.is_gone(folder.path)]:
            if moved := self._new_place(folder):
                named.setdefault(folder._replace(path=moved), named[folder])
                del named[folder]
            elif self._is_in_listed_folder(folder.path) and has_new_files:
                self.plan.notes.append(
                    f"the {SPLITS[named[folder]]} folder {places.name(folder.path)} is gone: "
                    "if it has moved, name it again"
                )
        for (path, glob), split in self.listing.named_folders.items():
            same = [each for each in named if (each.path, each.glob) == (path, glob)]
            named[same[0] if same else NamedFolder(path, glob, _inode(path))] = SPLITS.index(split)

    def _new_place(self, folder: NamedFolder) -> str | None:
        """Of a folder that is gone: a new one with the same name for one of its files, and with
        either that file's content or the folder's inode."""
        paths = [source.path for source in self.plan.before.sources if source.path]
        old = {each for path in paths for each in parents(path)}
        inner = {path[len(folder.path) :] for path in paths if path.startswith(folder.path + "/")}
        for match in self.matcher.matches:
            path, was = match.path or "", match.known and match.known.path
            for place in (each for each in parents(path) if each not in old):
                name = path[len(place) :]
                if name in inner and (
                    was == folder.path + name or _inode(place) == folder.inode != ""
                ):
                    return place
        return None

    def _split_of_folder(self, match: Match) -> int | None:
        """That of the innermost named folder around a file, or around what it is a link to."""
        around = [
            (len(folder.path), bool(folder.glob), split)
            for folder, split in self.plan.named_folders.items()
            for path in (match.path or "", match.file.real_path)
            if path.startswith(folder.path + "/")
            and fits(path[len(folder.path) + 1 :], folder.glob)
        ]
        return max(around)[-1] if around else None

    def _forget_tried_rejections(self) -> None:
        tried = {match.path for match in self.matcher.matches} | self.listing.contents.keys()
        self.plan.rejections = [
            each
            for each in self.plan.rejections
            if each.path and each.path not in tried and not self.listing.is_gone(each.path)
            if not (os.path.isdir(each.path) and self._is_in_listed_folder(each.path))
        ]

    def _place(self, match: Match) -> None:
        plan, same, file = self.plan, match.same_content, match.file
        split = self._split(match)
        if (
            same
            and (same.stamp, same.path, same.named_split) == (file.stamp, match.path, split)
            and file.input.asks_nothing
            and not (self.request.dedupe or file.problem)
        ):
            plan.tally["unchanged"] += 1
            return
        source = self._described(match, split)
        moved_away = match.at_path and match.at_path.source_id in self.matcher.renamed
        predecessor = None if moved_away else match.at_path
        if known := same or predecessor:
            plan.follow(known, source)
            if known.named_split in HELD_OUT and split not in HELD_OUT:
                plan.notes.append(f"{source.name} was held out, and is now in train")
        if predecessor and same and predecessor is not same:
            # Another file was renamed over this one.
            plan.supersede(predecessor.source_id)
            plan.tally["removed"] += not plan.append

        if file.problem:
            plan.reject(source, file.problem)
        elif same and _gives_same_documents(source, same):
            plan.tally["unchanged" if split == same.named_split else "replaced"] += 1
        else:
            fresh = source._replace(
                source_id=next(self.new_ids), ingestion_id=plan.before.next_ingestion
            )
            had_ids = bool(known and known.reading.id_field == fresh.reading.id_field != "")
            plan.arrivals.append(Arrival(file, fresh, known.source_id if known else None, had_ids))

    def _split(self, match: Match) -> int | None:
        """The first of these that has one: the request; a named folder that the file has come to
        lie in; the file's earlier self; the file whose place it takes; its rejected self."""
        if match.file.input.split:
            return SPLITS.index(match.file.input.split)
        known = match.known
        is_settled = known and known.path == match.path and known.named_split is not None
        if self.plan.named_folders and not is_settled:
            split = self._split_of_folder(match)
            if split is not None:
                return split
        for earlier in (known, match.at_path):
            if earlier and earlier.named_split is not None:
                return earlier.named_split
        rejected = self.rejected_splits
        return rejected.get(match.path or "", rejected.get(match.file.content_hash))

    def _described(self, match: Match, split: int | None) -> Source:
        """The source that this file is now. What the request leaves open is inherited."""
        file, known = match.file, match.known
        if known and known.path == match.path:
            name = known.name
        elif match.path:
            name = self.plan.before.places.name(match.path)
        else:
            name = f"<{file.input.label} {file.hashed()[:12]}>"
        return Source(
            match.path,
            known.source_id if known else 0,
            name,
            file.stamp,
            file.content_hash,
            read_options(_reading(file, known, match.same_content is not None)),
            split,
            self.request.dedupe or bool(known and known.dedupe),
            False,
            known.ingestion_id if known else 0,
        )

    def _remove_vanished(self) -> None:
        held_out = []
        for source in self.matcher.vanished:
            if not self._is_in_listed_folder(source.path or ""):
                continue
            if source.named_split in HELD_OUT:
                held_out.append(source.name)
            else:
                self.plan.retire_all_versions(source)
        if held_out:
            more = f" and {len(held_out) - 1} more are" if held_out[1:] else " is"
            self.plan.notes.append(
                f"the held-out file {held_out[0]}{more} gone, and kept in the store: "
                "`lmstore remove` takes such a file out"
            )

    def _is_in_listed_folder(self, path: str) -> bool:
        return not self.listing.folders.isdisjoint([path, *parents(path)])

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
            if not source.reading.id_field
        ]
        if pairs:
            self.plan.notes.append(
                f"{len(pairs)} source(s) are identical to another, such as {pairs[0][0]} and "
                f"{pairs[0][1]}. Both count; --dedupe skips repeated documents"
            )


def _inode(folder: str) -> str:
    return str(os.stat(folder).st_ino) if os.path.isdir(folder) else ""


def _reading(file: Found, known: Source | None, is_same_content: bool) -> Reading:
    name = file.content.name
    if not known:
        return file.input.reading(Reading(format_of(name)))
    old = inherited = known.reading
    # A file keeps its format, unless it is renamed and its extension now names another.
    is_renamed = file.path and file.path != known.path and format_of(known.name) != format_of(name)
    if is_renamed and not (is_same_content and extension_of(name) not in FORMATS):
        inherited = inherited._replace(format=format_of(name), format_given=False)
    if not is_same_content:
        inherited = inherited._replace(encoding=DEFAULT_ENCODING)
        # Format 2 knew none of these, and took such a file for plain text.
        if not inherited.format_given and format_of(name) in ("html", "xml", "subtitles"):
            inherited = inherited._replace(format=format_of(name))
    reading = file.input.reading(inherited)
    # Bytes that were valid UTF-8 are UTF-8, whichever encoding their neighbours need.
    if is_same_content and old.encoding == DEFAULT_ENCODING:
        return reading._replace(encoding=DEFAULT_ENCODING)
    return reading


def _gives_same_documents(source: Source, stored: Source) -> bool:
    new, old = (
        each.reading._replace(format_given=False, max_bad_records=0) for each in (source, stored)
    )
    return new == old and source.path_fields == stored.path_fields
