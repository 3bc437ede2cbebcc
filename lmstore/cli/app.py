"""The application, which the other modules give their commands to."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lmstore.cli.failures import explained
from lmstore.cli.terminal import showing_progress
from lmstore.version import __version__

if TYPE_CHECKING:
    from lmstore.store import Store


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        """In the order of use, and not of the alphabet."""
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        # Left to Click, Ctrl-C and a closed pipe would both be failures.
        with explained():
            return super().invoke(ctx)


@click.group(
    "lmstore",
    _Commands,
    context_settings={
        "help_option_names": ["-h", "--help"],
        "max_content_width": 100,
        "show_default": True,
    },
    epilog="Example: lmstore ingest books.duckdb books/ && lmstore evaluate books.duckdb",
)
@click.version_option(__version__, message="lmstore %(version)s", help="Show the version.")
def app() -> None:
    """Turn text into one DuckDB file in which n-gram language models are SQL."""


@contextmanager
def opened(path: Path, memory: str | None = None, threads: int | None = None) -> Iterator["Store"]:
    from lmstore.store import Store

    with Store(path, memory, threads) as store, showing_progress():
        yield store
