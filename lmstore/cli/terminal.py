"""Notes and progress, which go to standard error."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from lmstore.display import visible
from lmstore.runtime.progress import listener

_BAR_WIDTH = 24
_DELAY_SECONDS = 0.7
_stop_progress = threading.Event()
_drawing = threading.Lock()


def note(text: str) -> None:
    end_progress()
    sys.stdout.flush()
    print(visible(text), file=sys.stderr)


def end_progress() -> None:
    """Clears the progress line for good, to make way for output."""
    _stop_progress.set()
    with _drawing:
        pass


@contextmanager
def showing_progress(quiet: bool = False, stage: str = "Working") -> Iterator[None]:
    """On a terminal, work that takes a while gets a line with its stage and the time so far."""
    if quiet or not sys.stderr.isatty():
        yield
        return
    started, label = time.monotonic(), stage

    def update(stage: str, share: float) -> None:
        nonlocal label
        label = f"{stage} {'━' * round(share * _BAR_WIDTH):─<{_BAR_WIDTH}} {share:.0%}"

    def draw() -> None:
        with _drawing:
            if not _stop_progress.wait(_DELAY_SECONDS):
                while not _stop_progress.wait(0.1):
                    print(
                        f"\r{label} {time.monotonic() - started:.0f} s\x1b[K",
                        end="",
                        file=sys.stderr,
                        flush=True,
                    )
                print("\r\x1b[K", end="", file=sys.stderr, flush=True)

    _stop_progress.clear()
    threading.Thread(target=draw, daemon=True).start()
    token = listener.set(update)
    try:
        yield
    finally:
        listener.reset(token)
        end_progress()
