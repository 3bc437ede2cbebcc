"""Changes a store by writing a draft beside it, and renaming the draft into its place.

DuckDB allows one writer or many readers, never both. This way readers never wait and keep their
snapshot, and a crash leaves the old file or the new one.
"""

import fcntl
import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, TypeVar

from duckdb import DuckDBPyConnection

from lmstore.errors import LmstoreError, StoreBusy
from lmstore.options import DEFAULT_WAIT
from lmstore.runtime.budget import Budget
from lmstore.runtime.scratch import scratch_folder
from lmstore.schema import STORAGE_VERSION
from lmstore.storage.blank import create_blank
from lmstore.storage.connection import (
    UNLOGGED,
    WRITABLE,
    Header,
    attach,
    attach_store,
    is_unicode,
    literal,
    new_connection,
)
from lmstore.storage.files import copy_permissions, flush, narrow_permissions

Result = TypeVar("Result")

_WRITER_SHARE = 0.35
_STORAGE_NUMBER = 67
"""STORAGE_VERSION as a file's header has it. A store that a user compacted has a higher one."""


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
        # DuckDB cannot write under such a path.
        if "?" in str(store) or not is_unicode(store):
            self.folder = cleanup.enter_context(scratch_folder())
        self._path = self.folder / "draft.duckdb"
        self._copying: Future[None] | None = None
        self.published: Header | None = None
        """That of the store, if there is one. It is attached, just as it is, as `published`."""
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
        """Makes the draft the database `store`: a blank one, or a copy that is up to date."""
        if self._copying:
            self._copying.result()
        else:
            create_blank(self._path, order)
        attach(self.connection, self._path, mode=UNLOGGED)
        self.connection.execute("use store")
        if self.published and not self.published.is_current:
            from lmstore.storage.migration import migrate

            migrate(self.connection, order, self.published.rows)

    def rewrite(self) -> None:
        """Copies the draft's rows to a new file, since deleted ones linger in free blocks."""
        with self._path.open("rb") as file:
            is_newer = int.from_bytes(file.read(20)[12:], "little") > _STORAGE_NUMBER
        version = literal("latest" if is_newer else STORAGE_VERSION)
        earlier, self._path = self._path, self.folder / "rewritten.duckdb"
        attach(self.connection, self._path, "rewritten", f"{UNLOGGED}, storage_version {version}")
        self.connection.execute(
            "copy from database store to rewritten; use memory; detach store; "
            "alter database rewritten set alias to store; use store"
        )
        earlier.unlink()

    def publish(self, made_from: Iterable[Path] = ()) -> None:
        """A new store is no more open to others than the stores that it is `made_from`."""
        self.connection.execute("checkpoint store; use memory; detach store")
        finished = Path(shutil.move(self._path, work_folder(self.store) / "finished"))
        if self._copying:
            copy_permissions(self.store, finished)
        else:
            narrow_permissions(finished, made_from)
            _log_of(self.store).unlink(missing_ok=True)
        flush(finished)
        if self._published_stamp() != self._stamp or _log_of(self.store).exists():
            raise StoreBusy(f"another program changed {self.store} during this run: run it again")
        finished.replace(self.store)
        flush(self.store.parent)

    def _copy(self, original: IO[bytes]) -> None:
        with self._path.open("wb") as copy:
            shutil.copyfileobj(original, copy, 1 << 22)
        flush(self._path)

    def _attach_published(self) -> None:
        self.published = attach_store(self.connection, self.store, "published")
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
            lock = _open_lock(store.with_name(f".{store.name}.lock"))
            cleanup.callback(os.close, lock)
            fcntl.flock(lock, fcntl.LOCK_EX)
            shutil.rmtree(work_folder(store), ignore_errors=True)
            # Private, since a draft has the default permissions until it is published.
            work_folder(store).mkdir(mode=0o700)
        except PermissionError as error:
            raise LmstoreError(f"cannot write beside {store}: {error.strerror}") from error
        cleanup.callback(shutil.rmtree, work_folder(store), ignore_errors=True)
        yield Draft(store, budget, cleanup, wait)


def _open_lock(path: Path) -> int:
    """NFS locks only a file that is open for writing. Elsewhere another user's file serves too."""
    try:
        return os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    except PermissionError:
        return os.open(path, os.O_RDONLY | os.O_CREAT, 0o666)


def _log_of(store: Path) -> Path:
    """DuckDB takes what follows a ? for a query string."""
    before, mark, after = str(store).partition("?")
    return Path(f"{before}.wal{mark}{after}")
