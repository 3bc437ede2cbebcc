"""Works out which stored source each file is, by its path and by its content."""

import os
from collections import defaultdict
from dataclasses import dataclass

from lmstore.ingestion.catalog import Locator, Rejection, Source
from lmstore.ingestion.listing import UNSETTLED, Found, Listing, size_in
from lmstore.readers.formats import without_compression


@dataclass(slots=True)
class Match:
    file: Found
    relative_path: bytes | None
    at_path: Source | None
    """The source that had this path."""
    same_content: Source | None = None
    """The source that had these bytes: the same one if nothing changed, another after a rename."""


class Matcher:
    def __init__(self, listing: Listing, sources: list[Source], locator: Locator) -> None:
        self._folders, self._locator = tuple(listing.folders), locator
        current = [source for source in sources if not source.superseded]
        self.matches = self._by_path(listing.files, current)
        found = {match.at_path.source_id for match in self.matches if match.at_path}
        gone = [
            source for source in current if source.source_id not in found and self.is_gone(source)
        ]
        gone = self._by_descent(gone)
        self.renamed = self._by_content(gone)
        """The ids of sources whose content has left its path and turned up at another."""
        self.vanished = [source for source in gone if source.source_id not in self.renamed]

    def is_gone(self, entry: Source | Rejection) -> bool:
        places = self._locator.places(entry)
        if places and places[0].startswith(self._folders):
            del places[1:]
        return bool(places) and all(map(_is_missing, places))

    def is_in_named_folder(self, entry: Source | Rejection) -> bool:
        return any(
            (place + os.sep).startswith(self._folders) for place in self._locator.places(entry)
        )

    def _by_path(self, files: list[Found], current: list[Source]) -> list[Match]:
        unclaimed = {source.relative_path: source for source in current if source.relative_path}
        paths = [None if file.label else self._locator.relative(file.path) for file in files]
        matches = [
            Match(file, path, unclaimed.pop(path or b"", None))
            for file, path in zip(files, paths, strict=True)
        ]
        # What is left is known by its real path if it was reached through a link, or if the store
        # moved and its text did not; and by its content if it has no path.
        others: dict[object, Source] = {each.absolute_path: each for each in unclaimed.values()}
        others |= {os.fsencode(self._locator.places(each)[0]): each for each in unclaimed.values()}
        others |= {each.content_hash: each for each in current if not each.relative_path}
        claimed = set()
        for match in matches:
            if match.at_path is None:
                file = match.file
                match.at_path = others.pop(
                    file.hashed() if file.label else os.fsencode(file.real_path), None
                )
                if match.at_path in claimed:
                    match.at_path = None
                claimed.add(match.at_path)
        return matches

    def _by_descent(self, gone: list[Source]) -> list[Source]:
        """Pairs a new file with a vanished one, if it is that compressed, unpacked or added to."""
        by_stem = {_stem(source.relative_path): source for source in gone}
        by_inode = {_inode(source.stamp): source for source in gone}
        left = {source.source_id: source for source in gone}
        for match in self.matches if gone else ():
            if match.at_path or match.file.label:
                continue
            earlier = by_stem.get(_stem(match.relative_path))
            if not earlier and (same_inode := by_inode.get(_inode(match.file.stamp))):
                earlier = same_inode if _grew_from(match.file, same_inode) else None
            match.at_path = earlier and left.pop(earlier.source_id, None)
        return list(left.values())

    def _by_content(self, gone: list[Source]) -> set[int]:
        changed = []
        for match in self.matches:
            file, stored = match.file, match.at_path
            if stored and file.stamp == stored.stamp and not file.stamp.startswith(UNSETTLED):
                file.content_hash = stored.content_hash
            if stored and (file.hashed() == stored.content_hash or file.problem):
                match.same_content = stored
            else:
                changed.append(match)
        displaced = defaultdict(list)
        for source in gone + [match.at_path for match in changed if match.at_path]:
            # All empty files are alike, which says nothing of where one went.
            if size_in(source.stamp):
                displaced[source.content_hash].append(source)
        for match in changed:
            if (candidates := displaced.get(match.file.hashed())) and not match.file.label:
                match.same_content = _take_nearest(candidates, match.file)
        return {match.same_content.source_id for match in changed if match.same_content}


def _take_nearest(candidates: list[Source], file: Found) -> Source:
    """Of sources with the same content, the one that was this very file, or else any."""
    for place, source in enumerate(candidates[-100:], max(0, len(candidates) - 100)):
        if _inode(source.stamp) == _inode(file.stamp):
            return candidates.pop(place)
    return candidates.pop()


def _inode(stamp: str) -> str:
    return stamp.removeprefix(UNSETTLED).partition(":")[0]


def _stem(path: bytes | None) -> str:
    return without_compression(os.fsdecode(path or b""))


def _grew_from(file: Found, source: Source) -> bool:
    size = size_in(source.stamp)
    return 0 < size < size_in(file.stamp) and file.hash_of_first(size) == source.content_hash


def _is_missing(path: str) -> bool:
    """Known to be absent. A path that cannot be looked at is not."""
    try:
        os.lstat(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False
