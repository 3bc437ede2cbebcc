"""Changes a store by writing a draft beside it, and renaming the draft into its place.

DuckDB allows one writer or many readers, never both. This way readers never wait and keep their
snapshot, and a crash leaves the old file or the new one.
"""

import fcntl
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, TypeVar

from duckdb import DuckDBPyConnection

from lmstore.errors import LmstoreError, StoreBusy
from lmstore.runtime.budget import Budget
from lmstore.settings import Settings
from lmstore.storage.blank import create_blank
from lmstore.storage.connection import UNLOGGED, WRITABLE, attach, attach_store, new_connection

Result = TypeVar("Result")

DEFAULT_WAIT = 30.0
_WRITER_SHARE = 0.35


def work_folder(store: Path) -> Path:
    return store.with_name(f".{store.name}.work")


def patiently(action: Callable[[], Result], seconds: float) -> Result:
    deadline = time.monotonic() + seconds
    while True:
        try:
            return action()
        except StoreBusy as error:
            if time.monotonic() > deadline:
                raise StoreBusy(f"after {seconds:g} s, {error}") from error
            time.sleep(0.1)


class Draft:
    """The right to change one store. `connection` is on the draft once `begin` has been called."""

    def __init__(self, store: Path, budget: Budget, cleanup: ExitStack, wait: float) -> None:
        self.store, self.budget = store, budget
        self.folder = work_folder(store)
        self._path = self.folder / "draft.duckdb"
        self._copying: Future[None] | None = None
        self.settings: Settings | None = None
        """Those of the published store, if there is one. It is attached as `published`."""
        self.connection: DuckDBPyConnection = cleanup.enter_context(
            new_connection(budget.share(_WRITER_SHARE), budget.threads, self.folder / "spill")
        )
        self.connection.execute("set enable_progress_bar = false")
        if store.exists():
            # The read-only attachment keeps out clients whose changes the rename would lose.
            patiently(self._attach_published, wait)
            # Closing any handle on the file would drop that lock, so this one stays open.
            original = cleanup.enter_context(store.open("rb"))
            self._copying = cleanup.enter_context(ThreadPoolExecutor(1)).submit(
                self._copy, original
            )
        self._stamp = self._published_stamp()

    def begin(self, order: int) -> None:
        if self._copying:
            self._copying.result()
        else:
            create_blank(self._path, order)
        attach(self.connection, self._path, mode=UNLOGGED)
        self.connection.execute("use store")

    def publish(self) -> None:
        self.connection.execute("checkpoint store; use memory; detach store")
        if self._copying:
            shutil.copymode(self.store, self._path)
            owner = self.store.stat()
            for user in (-1, owner.st_uid):
                with suppress(PermissionError):
                    os.chown(self._path, user, owner.st_gid)
            _copy_access_lists(self.store, self._path)
        else:
            _log_of(self.store).unlink(missing_ok=True)
        _sync(self._path)
        if self._published_stamp() != self._stamp or _log_of(self.store).exists():
            raise StoreBusy(f"another program changed {self.store} during this run: run it again")
        self._path.replace(self.store)
        _sync(self.store.parent)

    def _copy(self, original: IO[bytes]) -> None:
        with self._path.open("wb") as copy:
            if sys.platform == "linux":
                # The kernel copies, or on XFS and Btrfs shares the blocks, while the text is read.
                while os.copy_file_range(original.fileno(), copy.fileno(), 1 << 30):
                    pass
            else:
                shutil.copyfileobj(original, copy)
        _sync(self._path)

    def _attach_published(self) -> None:
        self.settings = attach_store(self.connection, self.store, "published")
        if _log_of(self.store).exists():
            # A client died with changes in its log. Beside a new file, that log would corrupt it.
            self.connection.execute("detach published")
            attach(self.connection, self.store, "published", WRITABLE)
            self.connection.execute("checkpoint published; detach published")
            attach_store(self.connection, self.store, "published")

    def _published_stamp(self) -> tuple[int, ...] | None:
        with suppress(FileNotFoundError):
            status = self.store.stat()
            return status.st_ino, status.st_size, status.st_mtime_ns
        return None


@contextmanager
def drafting(store: Path, budget: Budget, wait: float = DEFAULT_WAIT) -> Iterator[Draft]:
    """Waits for this writer's turn. Nothing reaches the store unless the draft is published."""
    store = Path(os.path.realpath(store))
    with ExitStack() as cleanup:
        try:
            store.parent.mkdir(parents=True, exist_ok=True)
            # Read-only, so that another user's lock file serves too. Any exit unlocks it.
            lock = os.open(store.with_name(f".{store.name}.lock"), os.O_RDONLY | os.O_CREAT, 0o666)
            cleanup.callback(os.close, lock)
            fcntl.flock(lock, fcntl.LOCK_EX)
            shutil.rmtree(work_folder(store), ignore_errors=True)
            # Private, since a draft has the default permissions until it is published.
            work_folder(store).mkdir(mode=0o700)
        except PermissionError as error:
            raise LmstoreError(f"cannot write beside {store}: {error.strerror}") from error
        cleanup.callback(shutil.rmtree, work_folder(store), ignore_errors=True)
        yield Draft(store, budget, cleanup, wait)


def _log_of(store: Path) -> Path:
    return store.with_name(f"{store.name}.wal")


def _copy_access_lists(source: Path, target: Path) -> None:
    with suppress(OSError, AttributeError):
        for name in os.listxattr(source):
            os.setxattr(target, name, os.getxattr(source, name))


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
