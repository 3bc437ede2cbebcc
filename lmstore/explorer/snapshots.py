"""Keeps the newest published version of a store open."""

import os
import threading
from dataclasses import dataclass
from pathlib import Path

from lmstore.analytics.corpus import Corpus
from lmstore.storage.connection import another_session
from lmstore.store import Store


@dataclass
class Snapshot:
    """One version of the store. It closes when the last request that uses it has let go."""

    store: Store
    version: str
    overview: str | None = None
    """The report's cards, once they have been made."""

    def corpus(self) -> Corpus:
        """The analytics in a new session, which can be interrupted alone."""
        return Corpus(another_session(self.store.connection), self.store.settings, self.store.path)


class Snapshots:
    """An ingest publishes by renaming a new file over the store, so an open one blocks nothing."""

    def __init__(self, path: Path, memory: str | int | None, threads: int | None) -> None:
        self.path, self.is_closing = path, False
        self._absolute, self._budget = path.absolute(), (memory, threads)
        self._lock = threading.Lock()
        self._snapshot: Snapshot | None = None
        # Loading the tokenizer takes as long as a search, so the first one should not wait for it.
        self.newest().corpus().tokenize("Ready.")

    def newest(self) -> Snapshot:
        """The store as it is now."""
        with self._lock:
            version = self.version()
            if self._snapshot is None or self._snapshot.version != version:
                self._snapshot = Snapshot(Store(self._absolute, *self._budget), version)
            return self._snapshot

    def close(self) -> None:
        """Closes the store."""
        if self._snapshot:
            self._snapshot.store.close()

    def version(self) -> str:
        """A text that changes when a new store is published."""
        try:
            status = os.stat(self._absolute)
        except OSError:
            return "missing"
        return f"{status.st_ino}-{status.st_size}-{status.st_mtime_ns}"
