"""The application, and the arguments that many commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from lmstore.version import __version__

if TYPE_CHECKING:
    from lmstore.store import Store

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    # Rich's help would take longer to load than all the rest.
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Example: lmstore ingest books.duckdb books/ && lmstore evaluate books.duckdb",
)


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    TSV = "tsv"
    JSON = "json"
    MARKDOWN = "markdown"
    LATEX = "latex"


StorePath = Annotated[
    Path, Argument(metavar="STORE", help="The store's DuckDB file.", readable=False)
]
RowFormat = Annotated[Format, Option("--format", help="How to print the rows.")]
Split = Annotated[str, Option(help="train, dev, test or all.")]
Limit = Annotated[int, Option("--limit", "--top", min=0, help="The most rows to print; 0 for all.")]
Memory = Annotated[str | None, Option(help="A budget such as 2GB. [default: half the machine's]")]
Threads = Annotated[int | None, Option(help="[default: every core]")]
Replace = Annotated[bool, Option("--replace", help="Overwrite the output file.")]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Show no progress and no notes.")]

Pretokenized = Annotated[
    bool | None, Option("--pretokenized", help="A sentence a line, split at spaces.")
]
Segment = Annotated[str | None, Option(help="sentences (default) or lines.")]
Tokenizer = Annotated[str | None, Option(help="words (default), whitespace or characters.")]
Language = Annotated[str | None, Option(help="A code such as de. [default: en]")]
Lowercase = Annotated[bool | None, Option("--lowercase", help="Fold case.")]
NoPunctuation = Annotated[bool | None, Option("--no-punctuation", help="Drop punctuation tokens.")]
Normalize = Annotated[str | None, Option(help="stem or lemma.")]


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"lmstore {__version__}")
        raise typer.Exit


@app.callback()
def lmstore(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Turn text into one DuckDB file in which n-gram language models are SQL."""


@contextmanager
def opened(path: Path, memory: str | None = None, threads: int | None = None) -> Iterator["Store"]:
    from lmstore.cli.terminal import showing_progress
    from lmstore.store import Store

    with Store(path, memory, threads) as store, showing_progress():
        yield store
