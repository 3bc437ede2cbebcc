"""Works out which stored source each file is, by its path and by its content."""

import os
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from lmstore.readers.formats import without_compression
from lmstore.sources.addresses import is_url
from lmstore.sources.found import UNSETTLED, Found, Listing, hash_of, size_in
from lmstore.storage.catalog import Source

_DOWNLOADS_AT_ONCE = 8


@dataclass(slots=True)
class Match:
    file: Found
    path: str | None
    """The file's, or the stored spelling of it."""
    at_path: Source | None
    """The source that had this path."""
    same_content: Source | None = None
    """The source that had these bytes: the same one if nothing changed, another after a rename."""

    @property
    def known(self) -> Source | None:
        return self.same_content or self.at_path


class Matcher:
    def __init__(self, listing: Listing, sources: list[Source]) -> None:
        unclaimed = {
            each.path or each.content_hash: each for each in sources if not each.superseded
        }
        self.matches = [
            Match(file, file.path or None, unclaimed.pop(file.path or file.hashed(), None))
            for file in listing.files
        ]
        others = self._by_real_path([source for source in unclaimed.values() if source.path])
        gone = self._by_descent([source for source in others if listing.is_gone(source.path or "")])
        self.renamed = self._by_content(gone)
        """The ids of sources whose content has left its path and turned up at another."""
        self.vanished = [source for source in gone if source.source_id not in self.renamed]

    def _by_real_path(self, others: list[Source]) -> list[Source]:
        """Pairs a new file with a stored one that is reached through a link, or the reverse."""
        new = {each.file.real_path: each for each in self.matches if not each.at_path}
        left = []
        for source in others:
            if new and (match := new.pop(os.path.realpath(source.path or ""), None)):
                match.at_path, match.path = source, source.path
            else:
                left.append(source)
        return left

    def _by_descent(self, gone: list[Source]) -> list[Source]:
        """Pairs a new file with a vanished one, if it is that compressed, unpacked or added to."""
        by_stem = {without_compression(source.path or ""): source for source in gone}
        by_inode = {_inode(source.stamp): source for source in gone}
        left = {source.source_id: source for source in gone}
        for match in self.matches if gone else ():
            if match.at_path or not match.path:
                continue
            earlier = by_stem.get(without_compression(match.path))
            if not earlier and (same_inode := by_inode.get(_inode(match.file.stamp))):
                earlier = same_inode if _grew_from(match.file, same_inode) else None
            match.at_path = earlier and left.pop(earlier.source_id, None)
        return list(left.values())

    def _by_content(self, gone: list[Source]) -> set[int]:
        for match in self.matches:
            file, stored = match.file, match.at_path
            if stored and file.stamp == stored.stamp and not file.stamp.startswith(UNSETTLED):
                file.content_hash = stored.content_hash
        remote = [
            each.file
            for each in self.matches
            if not each.file.content_hash and is_url(each.file.path)
        ]
        with ThreadPoolExecutor(_DOWNLOADS_AT_ONCE) as pool:
            list(pool.map(Found.hashed, remote))
        changed = []
        for match in self.matches:
            file, stored = match.file, match.at_path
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
            if (candidates := displaced.get(match.file.hashed())) and match.path:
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


def _grew_from(file: Found, source: Source) -> bool:
    size = size_in(source.stamp)
    if not (file.real_path and 0 < size < file.size and file.hashed()):
        return False
    return hash_of(file.content.open, first=size) == source.content_hash
