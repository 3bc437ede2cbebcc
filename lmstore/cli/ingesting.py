"""Commands that fill and maintain a store."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lmstore.cli.app import app, opened
from lmstore.cli.options import (
    TEXT,
    Parameter,
    all_of,
    memory_budget,
    quiet_flag,
    row_format,
    store_path,
    thread_count,
)
from lmstore.cli.rows import Format, print_records
from lmstore.cli.terminal import note, showing_progress
from lmstore.errors import LmstoreError

if TYPE_CHECKING:
    from lmstore.ingestion.request import Summary

wait_seconds = click.option(
    "--wait", default=30.0, help="Seconds to wait for a client that holds the store read-write."
)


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
    "paths", nargs=-1, metavar="[PATH]...", help="Files, folders, or - for standard input."
)
@_named_for("train")
@_named_for("dev")
@_named_for("test")
@click.option("--order", type=int, help="The longest n-gram, from 1 to 10. [default: 3]")
@all_of(TEXT)
@click.option("--abbreviations", help="More abbreviations, such as approx,Bldg.")
@click.option("--ratios", help="Shares of train, dev and test. [default: 80,10,10]")
@click.option("--split-by", help="sentence (default) or document.")
@click.option("--seed", type=int, help="The seed of the split hash. [default: 0]")
@click.option("--encoding", help="[default: utf-8]")
@click.option(
    "--input-format", help="text, jsonl, json, csv, tsv, parquet or conllu. [default: by extension]"
)
@click.option("--text-field", help="The field of a record that holds its text. [default: text]")
@click.option("--path-pattern", help=r"Metadata from paths, such as '(?P<year>\d{4})'.")
@click.option("--glob", help="In folders, take only files like this, such as '*.txt'.")
@click.option("--sync", is_flag=True, help="Remove sources that are gone from the named folders.")
@click.option("--append", is_flag=True, help="Keep the earlier version of a changed file too.")
@click.option("--dedupe", is_flag=True, help="Skip repeated documents.")
@memory_budget
@thread_count
@wait_seconds
@quiet_flag
@row_format
def ingest(
    store: Path, paths: tuple[str, ...], quiet: bool, format: Format, **options: Any
) -> None:
    """Add text to a store, creating it if need be."""
    from lmstore.ingestion.job import ingest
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
    required=True,
    metavar="SOURCE...",
    help="Files, folders, or names from the sources view.",
)
@wait_seconds
@row_format
def remove(store: Path, sources: tuple[str, ...], wait: float, format: Format) -> None:
    """Take sources out of a store."""
    from lmstore.ingestion.job import remove

    with showing_progress():
        summary = remove(store, sources, wait)
    print_summary(summary, format, quiet=False)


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
    from lmstore.storage.upgrading import upgrade

    print_records([{"store": str(store), "upgraded": upgrade(store)}], format)


def print_summary(summary: "Summary", format: Format, quiet: bool) -> None:
    print_records([summary.row()], format)
    for text in () if quiet else summary.notes:
        note(f"note: {text}")
