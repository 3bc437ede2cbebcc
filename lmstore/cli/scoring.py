"""The command that scores text."""

from pathlib import Path

import click

from lmstore.cli.app import app
from lmstore.cli.model_options import (
    STORE_MODEL,
    Options,
    file_encoding,
    lines_of,
    model_path,
    text_file,
    with_options,
)
from lmstore.cli.options import (
    TEXT,
    row_format,
)
from lmstore.cli.rows import Format, print_records, print_tables
from lmstore.errors import UsageError


@app.command(epilog="Example: lmstore score news.duckdb candidates.txt --sort")
@model_path
@text_file
@click.option("--sort", is_flag=True, help="Rank the lines, likeliest first.")
@click.option("--tokens", is_flag=True, help="One row per token, with its surprisal.")
@click.option("--total", is_flag=True, help="One row for all the lines.")
@file_encoding
@row_format
@with_options(STORE_MODEL | TEXT)
def score(
    options: Options,
    model: Path,
    file: str,
    sort: bool,
    tokens: bool,
    total: bool,
    encoding: str,
    format: Format,
) -> None:
    """Give the log probability and perplexity of each line."""
    from lmstore.loading import load_model

    if sort + tokens + total > 1:
        raise UsageError("choose one of --sort, --tokens and --total")
    scorer, lines = load_model(model, partial=True, **options), lines_of(file, encoding)
    if total:
        print_records([scorer.total(lines).row()], format)
    else:
        print_tables(
            [scorer.ranked(lines)] if sort else scorer.scored(lines, by_token=tokens), format
        )
