"""Turns errors into one line and an exit code."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from click.exceptions import ClickException, Exit

from lmstore.display import visible
from lmstore.errors import LmstoreError, UsageError, is_interruption

_stop_signal = signal.SIGINT


def unwind_when_stopped() -> None:
    """SIGTERM and a closed terminal then act as Ctrl-C does, which removes temporary files."""

    def stop(number: int, _frame: object) -> None:
        global _stop_signal
        _stop_signal = signal.Signals(number)
        raise KeyboardInterrupt

    for each in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(each) == signal.SIG_DFL:
            signal.signal(each, stop)


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(0)
    except KeyboardInterrupt:
        sys.exit(128 + _stop_signal)
    except (ClickException, Exit):
        raise
    except Exception as error:
        if is_interruption(error):
            sys.exit(128 + _stop_signal)
        lines = _explanation(error)
        if lines is None:
            raise
        for line in lines:
            print(f"error: {visible(line)}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)


def _explanation(error: Exception) -> list[str] | None:
    """None for a bug, which deserves its traceback."""
    import duckdb

    if isinstance(error, LmstoreError):
        return error.lines()
    if isinstance(error, duckdb.OutOfMemoryException | MemoryError):
        return ["out of memory, and the store is as it was: raise --memory or lower --threads"]
    if "No space left on device" in str(error):
        return [
            "no space left on the disk, and the store is as it was: free some and run this again"
        ]
    if isinstance(error, OSError):
        return [f"{error.filename}: {error.strerror}" if error.filename else str(error)]
    if isinstance(error, duckdb.Error):
        return [" ".join(str(error).partition("\nLINE ")[0].split())]
    return None
