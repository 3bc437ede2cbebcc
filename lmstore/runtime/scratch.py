"""Private temporary folders, which hold corpus text and so must not outlive their process."""

import fcntl
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

_PREFIX, _MARK = "lmstore-scratch-", "in-use"


class _Root:
    """One process's folder. Its mark is locked while it lives, so others can tell when it died."""

    def __init__(self, parent: str) -> None:
        for abandoned in Path(parent).glob(f"{_PREFIX}*/{_MARK}"):
            with suppress(OSError), abandoned.open("r+") as mark:
                fcntl.flock(mark, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(abandoned.parent)
        self.path = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
        self._mark, name = tempfile.mkstemp(dir=self.path)
        with suppress(OSError):
            fcntl.flock(self._mark, fcntl.LOCK_EX)
            os.rename(name, self.path / _MARK)
        weakref.finalize(self, _remove, self.path, os.getpid())


def scratch_root() -> Path:
    """Under TMPDIR. It is removed when this process exits, or after a kill by the next one."""
    root = _root_in(tempfile.gettempdir()).path
    # A system's cleaner may have taken it from a process that has run for days.
    root.mkdir(mode=0o700, exist_ok=True)
    return root


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=scratch_root(), ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def cache_folder() -> Path:
    """For what is slow to make and the same for every corpus. It may not exist, or be writable."""
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "lmstore")


@cache
def _root_in(parent: str) -> _Root:
    return _Root(parent)


def _remove(path: Path, owner: int) -> None:
    if os.getpid() == owner:
        shutil.rmtree(path, ignore_errors=True)
