"""Flushing a file to disk, and giving it the permissions of another."""

import fcntl
import os
import shutil
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def flush(path: Path) -> None:
    """A file or a folder."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
        # On macOS, fsync stops at the drive's cache. Not every file system there can do more.
        if hasattr(fcntl, "F_FULLFSYNC"):
            with suppress(OSError):
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    finally:
        os.close(descriptor)


def copy_permissions(original: Path, copy: Path) -> None:
    """The mode; and the group, owner and access lists as far as this user may set them."""
    shutil.copymode(original, copy)
    status = original.stat()
    for user in (-1, status.st_uid):
        with suppress(OSError):
            os.chown(copy, user, status.st_gid)
    with suppress(OSError, AttributeError):
        for name in os.listxattr(original):
            os.setxattr(copy, name, os.getxattr(original, name))


def narrow_permissions(path: Path, origins: Iterable[Path]) -> None:
    """Leaves the group and others only the rights that all the origins give them."""
    for origin in origins:
        path.chmod(stat.S_IMODE(path.stat().st_mode) & (origin.stat().st_mode | stat.S_IRWXU))
