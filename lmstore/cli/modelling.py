"""Commands that use a language model."""

from pathlib import Path

import click

from lmstore.cli.app import app
from lmstore.cli.model_options import (
    BUDGET,
    PARAMETERS,
    STORE_MODEL,
    VOCABULARY,
    Options,
    file_encoding,
    lines_of,
    model_path,
    text_file,
    with_options,
)
from lmstore.cli.options import (
    PATH,
    TEXT,
    replace_flag,
    row_format,
    store_path,
)
from lmstore.cli.rows import Format, print_records, print_rows, print_tables
from lmstore.cli.terminal import note
from lmstore.errors import UsageError
from lmstore.settings import listed


@app.command(
    epilog="Example: lmstore evaluate news.duckdb --order 1,2,3 --smoothing laplace,kneser_ney"
)
@store_path
@click.option("--split", help="A list of train, dev and test. [default: dev,test]")
@click.option("--order", help="A list of orders. [default: the store's]")
@click.option("--smoothing", default="kneser_ney", help="A list of methods.")
@row_format
@with_options(PARAMETERS | VOCABULARY | BUDGET)
def evaluate(
    options: Options,
    store: Path,
    split: str | None,
    order: str | None,
    smoothing: str,
    format: Format,
) -> None:
    """Measure the perplexity of models on a store's splits."""
    from lmstore.store import Store

    if order and not all(each.isdecimal() for each in listed(order)):
        raise UsageError(f"order must be a list such as 1,2,3, not {order!r}")
    orders = [int(each) for each in listed(order)] if order else None
    with Store(store, options.pop("memory", None), options.pop("threads", None)) as source:
        rows = source.evaluate(
            listed(split) if split else None, orders, listed(smoothing), **options
        )
    print_records([row.row() for row in rows], format)
    for empty in set(listed(split) if split else ()) - {row.split for row in rows}:
        note(f"note: {empty} has no text, so it has no row")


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


@app.command(epilog="Example: lmstore predict news.duckdb 'one of the' --prefix b")
@model_path
@click.argument("context", default="", help="The start of a sentence.")
@click.option("--top", type=click.IntRange(0), default=10, help="How many words; 0 for all.")
@click.option("--prefix", default="", help="Only words that begin like this.")
@row_format
@with_options(STORE_MODEL | TEXT)
def predict(
    options: Options, model: Path, context: str, top: int, prefix: str, format: Format
) -> None:
    """List the likeliest next words."""
    from lmstore.loading import load_model

    print_tables(
        [load_model(model, partial=True, **options).predict(context, top or None, prefix)], format
    )


@app.command(epilog="Example: lmstore generate news.duckdb --count 5 --seed 1 --prompt 'The bank'")
@model_path
@click.option("--count", default=1, help="How many sentences.")
@click.option("--seed", type=int, help="The same seed gives the same sentences.")
@click.option("--prompt", default="", help="How each begins.")
@click.option("--temperature", type=float, default=1.0, help="Below 1 is safer, above 1 wilder.")
@click.option("--top-k", type=int, help="Draw only from this many likeliest words.")
@click.option("--max-tokens", "--max-length", default=200, help="The most tokens after the prompt.")
@row_format
@with_options(STORE_MODEL | TEXT)
def generate(
    options: Options,
    model: Path,
    count: int,
    seed: int | None,
    prompt: str,
    temperature: float,
    top_k: int | None,
    max_tokens: int,
    format: Format,
) -> None:
    """Draw sentences from a model."""
    from lmstore.loading import load_model

    sentences = load_model(model, **options).generate(
        count, seed, prompt, temperature, top_k, max_tokens
    )
    print_rows(["text"], ([text] for text in sentences), format)


@app.command(epilog="Example: lmstore correct news.duckdb draft.txt")
@store_path
@text_file
@file_encoding
@row_format
@with_options(STORE_MODEL)
def correct(options: Options, store: Path, file: str, encoding: str, format: Format) -> None:
    """Correct the spelling of each line, in context."""
    from lmstore.spelling.corrector import Corrector
    from lmstore.store import Store

    with Store(store, options.pop("memory", None), options.pop("threads", None)) as source:
        print_tables(Corrector(source.model(**options)).corrected(lines_of(file, encoding)), format)


@app.command(epilog="Example: lmstore export news.duckdb news.arpa.gz")
@store_path
@click.argument(
    "out",
    type=PATH,
    help="A .arpa, .counts or .parquet file. The first two may add .gz, .bz2, .xz or .zst.",
)
@click.option("--split", default="all", help="Whose counts: train, dev, test or all.")
@replace_flag
@with_options(STORE_MODEL)
def export(options: Options, store: Path, out: Path, split: str, replace: bool) -> None:
    """Write a model as ARPA, or the counts as text or Parquet."""
    from lmstore.store import Store

    with Store(store, options.pop("memory", None), options.pop("threads", None)) as source:
        source.export(out, split, replace, **options)


@app.command(epilog="Example: lmstore mix news.duckdb web.arpa --tune dev.txt")
@click.argument(
    "models",
    type=PATH,
    nargs=-1,
    required=True,
    metavar="MODEL MODEL...",
    help="Stores and ARPA files.",
)
@click.option(
    "--tune", metavar="FILE", help="Fit the weights on this text, and report its perplexities."
)
@click.option("--weights", help="One for each model, in place of fitting.")
@click.option("--score", metavar="FILE", help="Score each line of this text with the mixture.")
@file_encoding
@row_format
@with_options({name: kind for name, kind in (STORE_MODEL | TEXT).items() if name != "weights"})
def mix(
    options: Options,
    models: tuple[Path, ...],
    tune: str | None,
    weights: str | None,
    score: str | None,
    encoding: str,
    format: Format,
) -> None:
    """Mix models linearly, with weights given or fitted."""
    from lmstore.loading import load_model
    from lmstore.models.mixture import Mixture
    from lmstore.storage.connection import is_database

    if len(models) < 2 or not (tune or (weights and score)):
        raise UsageError("give two or more models, and --tune FILE; or --weights and --score FILE")
    # A model's options are for the stores, as an ARPA file is already made.
    text = {name: value for name, value in options.items() if name in TEXT | BUDGET}
    mixture = Mixture(
        [load_model(path, **(options if is_database(path) else text)) for path in models],
        weights,
    )
    tuning = list(lines_of(tune, encoding)) if tune else []
    if weights is None:
        mixture.fit(tuning)
    if score:
        print_tables(mixture.scored(lines_of(score, encoding)), format)
        note(f"weights: {','.join(f'{weight:.6g}' for weight in mixture.weights)}")
        return
    print_records(mixture.compared(tuning, [str(path) for path in models]), format)
