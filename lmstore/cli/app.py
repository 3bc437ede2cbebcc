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


_TASKS = {
    "Fill and maintain a store": "demo ingest derive remove check upgrade",
    "Run a pipeline": "run serve status",
    "Look at the corpus": "stats top zipf sql report explore",
    "Study its words": "concordance collocations skipgrams similar keywords trend",
    "Use a model": "evaluate predict generate correct export mix",
    "Score and filter text": "score overlap",
    "Experiment": "experiment runs reproduce",
}


class _Commands(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for task, names in _TASKS.items():
            with formatter.section(task):
                formatter.write_dl(
                    [
                        (name.ljust(width), self.commands[name].get_short_help_str(90))
                        for name in names.split()
                    ]
                )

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
