"""Commands that fill and maintain a store."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lmstore.cli.app import app, opened
from lmstore.cli.options import (
    PATH,
    Parameter,
    all_of,
    memory_budget,
    option_group,
    quiet_flag,
    row_format,
    store_path,
    thread_count,
)
from lmstore.cli.rows import Format, print_records
from lmstore.cli.terminal import note, showing_progress
from lmstore.errors import LmstoreError
from lmstore.options import DeriveOptions, JobOptions, SettingOptions, SourceOptions

if TYPE_CHECKING:
    from lmstore.ingestion.request import Summary


def _named_for(split: str) -> Parameter:
    return click.option(
        f"--{split}",
        multiple=True,
        metavar="PATH",
        help="Put this wholly in the split; repeatable.",
    )


@app.command(epilog="Example: lmstore ingest news.duckdb incoming/ --test heldout.txt --lowercase")
@store_path
@click.argument(
    "paths",
    nargs=-1,
    metavar="[PATH]...",
    help="Files, folders, archives, URLs, or - for standard input.",
)
@_named_for("train")
@_named_for("dev")
@_named_for("test")
@all_of(option_group(SettingOptions) | option_group(SourceOptions) | option_group(JobOptions))
@quiet_flag
@row_format
def ingest(
    store: Path, paths: tuple[str, ...], quiet: bool, format: Format, **options: Any
) -> None:
    """Add text to a store, creating it if need be."""
    from lmstore.ingestion.commands import ingest
    from lmstore.ingestion.request import SourcesRejected

    try:
        with showing_progress(quiet, "Looking for changes"):
            summary = ingest(store, paths, **options)
    except SourcesRejected as error:
        print_summary(error.summary, format, quiet)
        raise
    print_summary(summary, format, quiet)


@app.command(epilog="Example: lmstore remove news.duckdb incoming/2025")
@store_path
@click.argument(
    "sources",
    nargs=-1,
    metavar="[SOURCE]...",
    help="Files, folders, or names from the sources view.",
)
@click.option("--id", "ids", multiple=True, help="The id of a record to take out; repeatable.")
@click.option(
    "--run",
    "runs",
    multiple=True,
    type=int,
    help="A run to delete, with the text kept for it; repeatable.",
)
@option_group(JobOptions)["wait"]
@row_format
def remove(store: Path, sources: tuple[str, ...], format: Format, **options: Any) -> None:
    """Take text out of a store, and erase it."""
    from lmstore.ingestion.commands import remove

    with showing_progress():
        summary = remove(
            store, sources, **{name: value for name, value in options.items() if value is not None}
        )
    print_summary(summary, format, quiet=False)


@app.command(
    epilog="Example: lmstore derive news.duckdb sport.duckdb --lowercase "
    "--where \"metadata ->> 'desk' = 'sport'\""
)
@store_path
@click.argument("new", type=PATH, help="The store to create.")
@click.option("--where", metavar="SQL", help="Take the documents that meet this condition.")
@all_of(option_group(DeriveOptions, show_defaults=False))
@quiet_flag
@row_format
def derive(store: Path, new: Path, quiet: bool, format: Format, **options: Any) -> None:
    """Make a new store of some documents, or with other settings."""
    from lmstore.deriving import derive

    with showing_progress(quiet):
        summary = derive(store, new, **options)
    print_summary(summary, format, quiet)


@app.command(epilog="Example: lmstore check news.duckdb")
@store_path
@memory_budget
@thread_count
@row_format
def check(store: Path, memory: str | None, threads: int | None, format: Format) -> None:
    """Verify a store against a recount of its token stream."""
    with opened(store, memory, threads) as checked:
        if problems := checked.check():
            raise LmstoreError(
                f"{store} is damaged ({'; '.join(problems)}): "
                "restore a copy, or ingest into a new store"
            )
    print_records([{"store": str(store), "status": "ok"}], format)


@app.command(epilog="Example: lmstore upgrade news.duckdb")
@store_path
@row_format
def upgrade(store: Path, format: Format) -> None:
    """Bring a store that an earlier lmstore wrote up to date."""
    from lmstore.ingestion.commands import upgrade

    print_records([{"store": str(store), "upgraded": upgrade(store)}], format)


def print_summary(summary: "Summary", format: Format, quiet: bool) -> None:
    print_records([summary.row()], format)
    for text in () if quiet else summary.notes:
        note(f"note: {text}")
