"""Commands that use a language model."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lmstore.cli.app import Format, Replace, RowFormat, StorePath, app
from lmstore.cli.model_options import (
    BUDGET,
    PARAMETERS,
    STORE_MODEL,
    TEXT,
    VOCABULARY,
    Options,
    lines_of,
    with_options,
)
from lmstore.cli.rows import print_records, print_rows, print_tables
from lmstore.cli.terminal import note
from lmstore.errors import UsageError

ModelPath = Annotated[
    Path, Argument(metavar="MODEL", help="A store, or an ARPA file.", readable=False)
]
TextFile = Annotated[str, Argument(metavar="[FILE]", help="Lines of text; - is standard input.")]
Encoding = Annotated[str, Option(help="The text file's encoding.")]


@app.command(
    epilog="Example: lmstore evaluate news.duckdb --order 1,2,3 --smoothing laplace,kneser_ney"
)
@with_options(PARAMETERS | VOCABULARY | BUDGET)
def evaluate(
    options: Options,
    store: StorePath,
    split: Annotated[
        str | None, Option(help="A list of train, dev and test. [default: dev,test]")
    ] = None,
    order: Annotated[str | None, Option(help="A list of orders. [default: the store's]")] = None,
    smoothing: Annotated[str, Option(help="A list of methods.")] = "kneser_ney",
    format: RowFormat = Format.TABLE,
) -> None:
    """Measure the perplexity of models on a store's splits."""
    from lmstore.store import Store

    if order and not all(each.isdecimal() for each in _listed(order)):
        raise UsageError(f"order must be a list such as 1,2,3, not {order!r}")
    orders = [int(each) for each in _listed(order)] if order else None
    with Store(store, options.pop("memory", None), options.pop("threads", None)) as source:
        rows = source.evaluate(
            _listed(split) if split else None, orders, _listed(smoothing), **options
        )
    print_records([row.row() for row in rows], format)
    for empty in set(_listed(split) if split else ()) - {row.split for row in rows}:
        note(f"note: {empty} has no text, so it has no row")


@app.command(epilog="Example: lmstore score news.duckdb candidates.txt --sort")
@with_options(STORE_MODEL | TEXT)
def score(
    options: Options,
    model: ModelPath,
    file: TextFile = "-",
    sort: Annotated[bool, Option("--sort", help="Rank the lines, likeliest first.")] = False,
    tokens: Annotated[
        bool, Option("--tokens", help="One row per token, with its surprisal.")
    ] = False,
    total: Annotated[bool, Option("--total", help="One row for all the lines.")] = False,
    encoding: Encoding = "utf-8",
    format: RowFormat = Format.TABLE,
) -> None:
    """Give the log probability and perplexity of each line."""
    from lmstore.store import load_model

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
@with_options(STORE_MODEL | TEXT)
def predict(
    options: Options,
    model: ModelPath,
    context: Annotated[str, Argument(help="The start of a sentence.")] = "",
    top: Annotated[int, Option(min=0, help="How many words; 0 for all.")] = 10,
    prefix: Annotated[str, Option(help="Only words that begin like this.")] = "",
    format: RowFormat = Format.TABLE,
) -> None:
    """List the likeliest next words."""
    from lmstore.store import load_model

    print_tables(
        [load_model(model, partial=True, **options).predict(context, top or None, prefix)], format
    )


@app.command(epilog="Example: lmstore generate news.duckdb --count 5 --seed 1 --prompt 'The bank'")
@with_options(STORE_MODEL | TEXT)
def generate(
    options: Options,
    model: ModelPath,
    count: Annotated[int, Option(help="How many sentences.")] = 1,
    seed: Annotated[int | None, Option(help="The same seed gives the same sentences.")] = None,
    prompt: Annotated[str, Option(help="How each begins.")] = "",
    temperature: Annotated[float, Option(help="Below 1 is safer, above 1 wilder.")] = 1.0,
    top_k: Annotated[int | None, Option(help="Draw only from this many likeliest words.")] = None,
    max_tokens: Annotated[
        int, Option("--max-tokens", "--max-length", help="The most tokens after the prompt.")
    ] = 200,
    format: RowFormat = Format.TABLE,
) -> None:
    """Draw sentences from a model."""
    from lmstore.store import load_model

    sentences = load_model(model, **options).generate(
        count, seed, prompt, temperature, top_k, max_tokens
    )
    print_rows(["text"], ([text] for text in sentences), format)


@app.command(epilog="Example: lmstore correct news.duckdb draft.txt")
@with_options(STORE_MODEL)
def correct(
    options: Options,
    store: StorePath,
    file: TextFile = "-",
    encoding: Encoding = "utf-8",
    format: RowFormat = Format.TABLE,
) -> None:
    """Correct the spelling of each line, in context."""
    from lmstore.spelling.corrector import Corrector
    from lmstore.store import Store

    with Store(store, options.pop("memory", None), options.pop("threads", None)) as source:
        print_tables(Corrector(source.model(**options)).corrected(lines_of(file, encoding)), format)


@app.command(epilog="Example: lmstore export news.duckdb news.arpa.gz")
@with_options(STORE_MODEL)
def export(
    options: Options,
    store: StorePath,
    out: Annotated[
        Path,
        Argument(
            help="A .arpa, .counts or .parquet file. The first two may add .gz, .bz2, .xz or .zst."
        ),
    ],
    split: Annotated[str, Option(help="Whose counts: train, dev, test or all.")] = "all",
    replace: Replace = False,
) -> None:
    """Write a model as ARPA, or the counts as text or Parquet."""
    from lmstore.store import Store

    with Store(store, options.pop("memory", None), options.pop("threads", None)) as source:
        source.export(out, split, replace, **options)


@app.command(epilog="Example: lmstore mix news.duckdb web.arpa --tune dev.txt")
@with_options({name: kind for name, kind in (STORE_MODEL | TEXT).items() if name != "weights"})
def mix(
    options: Options,
    models: Annotated[
        list[Path],
        Argument(metavar="MODEL MODEL...", help="Stores and ARPA files.", readable=False),
    ],
    tune: Annotated[
        str | None,
        Option(metavar="FILE", help="Fit the weights on this text, and report its perplexities."),
    ] = None,
    weights: Annotated[str | None, Option(help="One for each model, in place of fitting.")] = None,
    score: Annotated[
        str | None, Option(metavar="FILE", help="Score each line of this text with the mixture.")
    ] = None,
    encoding: Encoding = "utf-8",
    format: RowFormat = Format.TABLE,
) -> None:
    """Mix models linearly, with weights given or fitted."""
    from lmstore.models.mixture import Mixture
    from lmstore.reading.formats import extension_of
    from lmstore.store import load_model

    if len(models) < 2 or not (tune or (weights and score)):
        raise UsageError("give two or more models, and --tune FILE; or --weights and --score FILE")
    # A model's options are for the stores, as an ARPA file is already made.
    text = {name: value for name, value in options.items() if name in TEXT}
    mixture = Mixture(
        [
            load_model(path, **(text if extension_of(path.name) == ".arpa" else options))
            for path in models
        ],
        weights,
    )
    tuning = list(lines_of(tune, encoding)) if tune else []
    if weights is None:
        mixture.fit(tuning)
    if score:
        print_tables(mixture.scored(lines_of(score, encoding)), format)
        note(f"weights: {','.join(f'{weight:.6g}' for weight in mixture.weights)}")
        return
    scorers = [mixture.alone(place) for place in range(len(models))]
    rows = zip(
        [*map(str, models), "mixture"],
        [*mixture.weights, None],
        (each.total(tuning) for each in (*scorers, mixture)),
        strict=True,
    )
    print_records(
        [
            {
                "model": name,
                "weight": weight,
                "perplexity": total.perplexity,
                "perplexity_known": total.perplexity_known,
            }
            for name, weight, total in rows
        ],
        format,
    )


def _listed(text: str) -> list[str]:
    return [item.strip() for item in text.split(",")]
