"""Commands that use a language model."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from lmstore.cli.app import app
from lmstore.cli.model_options import (
    BUDGET,
    PARAMETERS,
    STORE_MODEL,
    VOCABULARY,
    Options,
    model_path,
    with_options,
)
from lmstore.cli.options import (
    PATH,
    TEXT,
    quiet_flag,
    replace_flag,
    row_format,
    store_path,
)
from lmstore.cli.records import READING, give, reading_in, records_of
from lmstore.cli.rows import Format, print_records, print_rows, print_tables
from lmstore.cli.terminal import note
from lmstore.errors import LmstoreError, NotAStore, UsageError, check_choice
from lmstore.settings import given_settings, listed

if TYPE_CHECKING:
    from lmstore.models.export import Exported

_FOR_MIX = READING | STORE_MODEL | TEXT
_MODEL_FILES = (".arpa", ".lm")
size_limit = click.option(
    "--max-ngrams", type=int, help="Prune to this many n-grams, unigrams included."
)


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
    try:
        source = Store(store, options.pop("memory", None), options.pop("threads", None))
    except NotAStore:
        from lmstore.models.files import looks_like_model

        if looks_like_model(store):
            raise LmstoreError(
                f"{store} is a model file, which holds no text to evaluate on: "
                f"use `lmstore score {store} FILE --total`"
            ) from None
        raise
    with source:
        rows = source.evaluate(
            listed(split) if split else None, orders, listed(smoothing), **options
        )
    print_records([row.row() for row in rows], format)
    for empty in set(listed(split) if split else ()) - {row.split for row in rows}:
        note(f"note: {empty} has no text, so it has no row")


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

    sentences = load_model(model, partial=True, **options).generated(
        count, seed, prompt, temperature, top_k, max_tokens
    )
    print_rows(["text"], ([text] for text in sentences), format)


@app.command(epilog="Example: lmstore export news.duckdb news.lm --max-ngrams 1000000")
@model_path
@click.argument(
    "out",
    type=PATH,
    help="A .lm, .arpa, .counts or .parquet file. ARPA and counts may add .gz, .bz2, .xz or .zst.",
)
@click.option(
    "--prune",
    metavar="COUNTS",
    help="Drop n-grams that occur at most this often: one count for each order, such as 0,1,1.",
)
@size_limit
@click.option("--split", help="Whose counts: train, dev, test or all. [default: all]")
@replace_flag
@quiet_flag
@with_options(STORE_MODEL | TEXT)
def export(
    options: Options,
    model: Path,
    out: Path,
    prune: str | None,
    max_ngrams: int | None,
    split: str | None,
    replace: bool,
    quiet: bool,
) -> None:
    """Write a model as a .lm or ARPA file, or a store's counts as text or Parquet."""
    from lmstore.loading import is_store, load_model
    from lmstore.readers.formats import extension_of

    if is_store(model):
        from lmstore.store import ModelStore

        with ModelStore(model, options.pop("memory", None), options.pop("threads", None)) as source:
            text = {name: options.pop(name) for name in TEXT if name in options}
            source.settings.check_agrees(given_settings(text))
            written = source.export(out, split, replace, prune, max_ngrams, **options)
    else:
        finished = load_model(model, **options)
        if split or extension_of(str(out)) not in _MODEL_FILES:
            raise UsageError(
                f"{model} is a finished model, with no counts or splits: "
                "export it as .lm or .arpa, without --split"
            )
        written = finished.export(out, replace, prune, max_ngrams)
    if written and not quiet:
        _tell(written)


@app.command(epilog="Example: lmstore mix news.duckdb web.arpa --tune dev.txt --output mixed.lm")
@click.argument(
    "models",
    type=PATH,
    nargs=-1,
    required=True,
    metavar="MODEL MODEL...",
    help="Stores, ARPA files and .lm files.",
)
@click.option(
    "--tune", metavar="FILE", help="Fit the weights on this text, and report its perplexities."
)
@click.option("--weights", help="One for each model, in place of fitting.")
@click.option(
    "--score", metavar="FILE", help="Score each line or record of this file with the mixture."
)
@click.option("--output", type=PATH, help="Write the mixture as one .lm or .arpa model.")
@size_limit
@replace_flag
@row_format
@with_options({name: kind for name, kind in _FOR_MIX.items() if name != "weights"})
def mix(
    options: Options,
    models: tuple[Path, ...],
    tune: str | None,
    weights: str | None,
    score: str | None,
    output: Path | None,
    max_ngrams: int | None,
    replace: bool,
    format: Format,
) -> None:
    """Mix models linearly, with weights given or fitted."""
    from lmstore.filtering.scoring import Scoring, texts_for
    from lmstore.loading import is_store, load_model
    from lmstore.models.mixture import Mixture
    from lmstore.readers.formats import extension_of

    if len(models) < 2 or not (tune or (weights and (score or output))):
        raise UsageError(
            "give two or more models, and --tune FILE; or --weights with --score or --output"
        )
    if output:
        check_choice("extension", extension_of(str(output)), _MODEL_FILES)
    elif max_ngrams is not None:
        raise UsageError("--max-ngrams prunes the merged model: name it with --output")
    reading = reading_in(options)
    # A model's options are for the stores, as a model file is already made.
    text = {name: value for name, value in options.items() if name in TEXT | BUDGET}
    mixture = Mixture(
        [load_model(path, **(options if is_store(path) else text)) for path in models], weights
    )
    with records_of([tune] if tune else [], reading if tune else {}) as reader:
        tuning = list(texts_for(mixture, reader)[1])
    if weights is None:
        mixture.fit(tuning)
    if output:
        _tell(mixture.export(output, replace, max_ngrams))
    if score:
        with records_of([score], reading) as reader:
            give(Scoring(mixture).of_records(reader), reader, format)
        note(f"weights: {','.join(f'{weight:.6g}' for weight in mixture.weights)}")
    elif tune:
        print_records(mixture.compared(tuning, [str(path) for path in models]), format)


def _tell(written: "Exported") -> None:
    for line in written.notes():
        note(line)
