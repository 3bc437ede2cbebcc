"""Where a store's sources are now. Each path is recorded twice: from the store, and from the root.

So a store may move with its text or without it. If the two no longer lead to one place, the files
show which it was.
"""

import filecmp
import os
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice, takewhile
from pathlib import Path

Recorded = tuple[bytes | None, bytes | None]
"""The relative path and the absolute one. A URL is the same in both; text with no path has none."""

_FILES_COMPARED = 20


class Places:
    def __init__(self, store: Path) -> None:
        self._folder = os.path.join(os.path.dirname(os.path.realpath(store)), "")
        self._relative_folders: dict[str, str] = {}
        self.have_moved = False
        """Whether `locate` met a record that is out of date."""

    def name(self, path: str) -> str:
        """As the `sources` view shows it."""
        name = path.removeprefix(self._folder).removeprefix("named://")
        return os.fsencode(name).decode(errors="backslashreplace")

    def recorded(self, path: str | None) -> Recorded:
        if path is None:
            return None, None
        relative = path
        if "://" not in path:
            folder, _, name = path.rpartition("/")
            if folder not in self._relative_folders:
                steps = os.path.relpath(folder or "/", self._folder)
                self._relative_folders[folder] = "" if steps == "." else steps + "/"
            relative = self._relative_folders[folder] + name
        return os.fsencode(relative), os.fsencode(path)

    def locate(self, records: Sequence[Recorded]) -> list[str | None]:
        """The one present path of each. Those in one folder are taken to have stayed together."""
        paths: list[str | None] = []
        in_doubt: dict[tuple[str, str], dict[int, tuple[str, str]]] = defaultdict(dict)
        for relative, absolute in records:
            if relative is None or absolute is None or relative == absolute:
                paths.append(None if absolute is None else os.fsdecode(absolute))
                continue
            along, stayed = self._folder + os.fsdecode(relative), os.fsdecode(absolute)
            if along != stayed and (along := os.path.normpath(along)) != stayed:
                in_doubt[_roots(along, stayed)][len(paths)] = along, stayed
            paths.append(stayed)
        for roots, pairs in in_doubt.items():
            self.have_moved = True
            if _moved_along(list(pairs.values()), *roots):
                for place, (along, _) in pairs.items():
                    paths[place] = along
        return paths


def _roots(along: str, stayed: str) -> tuple[str, str]:
    """For /new/d/x/a.txt and /old/d/x/a.txt: /new/d and /old/d."""
    new, old = along.split("/"), stayed.split("/")
    shared = sum(takewhile(bool, map(str.__eq__, reversed(new), reversed(old))))
    below = max(shared - 1, 0)
    return "/".join(new[: len(new) - below]), "/".join(old[: len(old) - below])


def _moved_along(pairs: list[tuple[str, str]], new_root: str, old_root: str) -> bool:
    # Format 2 recorded a link by its own path and by its target's.
    if pairs[0][0] == new_root != os.path.realpath(new_root):
        return True
    files = {(_file_at(along), _file_at(stayed)) for along, stayed in pairs}
    in_both = sorted((new, old) for new, old in files if new and old)
    if in_both:
        # Either the whole project was copied, or the store alone now lies beside other files.
        alike = [filecmp.cmp(*pair) for pair in islice(in_both, _FILES_COMPARED)]
        return 2 * sum(alike) >= len(alike)
    if any(new or old for new, old in files):
        return not any(old for _, old in files)
    return not os.path.exists(old_root) or any(os.path.isdir(along) for along, _ in pairs)


def _file_at(path: str) -> str | None:
    """For a member, its archive."""
    while not os.path.lexists(path):
        path = os.path.dirname(path)
    return path if os.path.isfile(path) and os.access(path, os.R_OK) else None
