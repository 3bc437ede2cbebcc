"""Notes and progress, which go to standard error."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from lmstore.display import visible
from lmstore.runtime.progress import listener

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
    reports: list[tuple[str, float | None]] = [(stage, None)]

    def report(stage: str, share: float) -> None:
        reports[0] = stage, share

    def draw() -> None:
        with _drawing:
            if _stop_progress.wait(_DELAY_SECONDS):
                return
            from rich.console import Console
            from rich.progress import Progress, TimeElapsedColumn

            columns = (*Progress.get_default_columns()[:-1], TimeElapsedColumn())
            with Progress(
                *columns,
                console=Console(stderr=True),
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            ) as bar:
                line = bar.add_task(stage, total=None)
                while not _stop_progress.wait(0.1):
                    now, share = reports[0]
                    if share is not None:
                        # At 100%, the clock would stop.
                        bar.update(line, description=now, total=1, completed=min(share, 0.99))

    _stop_progress.clear()
    threading.Thread(target=draw, daemon=True).start()
    token = listener.set(report)
    try:
        yield
    finally:
        listener.reset(token)
        end_progress()
