"""The commands that give records back with more columns."""

from pathlib import Path

import click

from lmstore.cli.app import app
from lmstore.cli.model_options import BUDGET, STORE_MODEL, Options, model_path, with_options
from lmstore.cli.options import PATH, TEXT, quiet_flag, replace_flag, row_format, store_path
from lmstore.cli.records import (
    READING,
    give,
    reading_in,
    record_files,
    records_of,
    records_output,
)
from lmstore.cli.rows import Format
from lmstore.cli.terminal import note
from lmstore.errors import UsageError

_READER_SHARE = 0.25
_SOURCES = "Lines of text or records, from any source that ingest reads. [default: -]"


@app.command(
    epilog="Example: lmstore score news.lm crawl.jsonl --max-perplexity 500 --output kept.parquet"
)
@model_path
@record_files(_SOURCES)
@click.option("--max-perplexity", type=float, help="Keep only the rows at or below this.")
@click.option(
    "--against", type=PATH, metavar="MODEL", help="Add the cross-entropy difference from this one."
)
@click.option("--sort", is_flag=True, help="Rank the rows, likeliest first.")
@click.option("--tokens", is_flag=True, help="One row per token, with its surprisal.")
@click.option("--total", is_flag=True, help="One row for all the text.")
@records_output
@replace_flag
@row_format
@quiet_flag
@with_options(READING | STORE_MODEL | TEXT)
def score(
    options: Options,
    model: Path,
    files: tuple[str, ...],
    max_perplexity: float | None,
    against: Path | None,
    sort: bool,
    tokens: bool,
    total: bool,
    output: Path | None,
    replace: bool,
    format: Format,
    quiet: bool,
) -> None:
    """Give the log probability and perplexity of each line or record."""
    import pyarrow as pa

    from lmstore.filtering.chunks import chunks_of_tables
    from lmstore.filtering.scoring import Scoring, ranked, texts_for
    from lmstore.loading import is_store, load_model

    if sort + tokens + total > 1:
        raise UsageError("choose one of --sort, --tokens and --total")
    if (tokens or total) and (against or max_perplexity is not None):
        raise UsageError(
            "--against and --max-perplexity work on whole rows: leave out --tokens and --total"
        )
    reading, paths = reading_in(options), [model, against] if against else [model]
    # A model's options are for the stores, as a model file is already made.
    for_files = {name: value for name, value in options.items() if name in TEXT | BUDGET}
    stores = [path for path in paths if is_store(path)] or paths
    models = [load_model(p, partial=True, **options if p in stores else for_files) for p in paths]
    scoring = Scoring(*models, max_perplexity=max_perplexity)
    with records_of(files or ["-"], reading, quiet) as reader:
        if tokens or total:
            scorer, texts = texts_for(models[0], reader)
            chunks = chunks_of_tables(
                [pa.Table.from_pylist([scorer.total(texts).row()])]
                if total
                else scorer.scored(texts, by_token=True)
            )
        else:
            chunks = scoring.of_records(reader)
        give(ranked(chunks) if sort else chunks, reader, format, output, replace, paths)
    if max_perplexity is not None and not quiet:
        note(f"Kept {scoring.kept:,} of {scoring.records:,}.")


@app.command(epilog="Example: lmstore correct news.duckdb draft.txt")
@model_path
@record_files(_SOURCES)
@records_output
@replace_flag
@row_format
@with_options(READING | STORE_MODEL | TEXT)
def correct(
    options: Options,
    model: Path,
    files: tuple[str, ...],
    output: Path | None,
    replace: bool,
    format: Format,
) -> None:
    """Correct the spelling of each line or record, in context."""
    from lmstore.filtering.correcting import corrected
    from lmstore.loading import load_model

    with records_of(files or ["-"], reading_in(options)) as reader:
        chunks = corrected(load_model(model, **options), reader)
        give(chunks, reader, format, output, replace, [model])


@app.command(epilog="Example: lmstore overlap web.duckdb questions.jsonl --text-field question")
@store_path
@record_files("Lines of text or records; - is standard input. [default: the store's test]")
@click.option("--n", "-n", default=13, help="The shortest run of tokens that counts.")
@click.option(
    "--split", help="Where to look: train, dev, test or all. [default: all, or train with no FILE]"
)
@records_output
@replace_flag
@row_format
@quiet_flag
@with_options(READING | BUDGET)
def overlap(
    options: Options,
    store: Path,
    files: tuple[str, ...],
    n: int,
    split: str | None,
    output: Path | None,
    replace: bool,
    format: Format,
    quiet: bool,
) -> None:
    """Find the lines or records that repeat a store's text."""
    from lmstore.filtering.overlap import Overlap
    from lmstore.runtime.budget import Budget
    from lmstore.storage.connection import open_for_reading

    reading, budget = reading_in(options), Budget.of(**options)
    connection, settings = open_for_reading(store, budget, _READER_SHARE)
    with connection, records_of(files, reading, quiet) as reader:
        found = Overlap(connection, settings, budget, n)
        chunks = found.of_records(reader, split) if files else found.of_test(split)
        give(chunks, reader, format, output, replace, [store])
    if not quiet:
        note(f"{found.matched:,} of {found.records:,} share {n} or more tokens with the store.")
        if found.too_short:
            note(f"Too short to compare: {found.too_short:,}. A lower --n takes them in.")
