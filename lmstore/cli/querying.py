"""Commands that query a store or describe its corpus."""

import os
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from lmstore.cli.app import app, opened
from lmstore.cli.drawing import chart_path, drawing
from lmstore.cli.options import (
    PATH,
    memory_budget,
    one_split,
    replace_flag,
    row_format,
    row_limit,
    store_path,
    thread_count,
)
from lmstore.cli.rows import Format, print_records, print_relation
from lmstore.errors import LmstoreError, UsageError

other_stores = click.argument(
    "others",
    type=PATH,
    nargs=-1,
    metavar="[STORE]...",
    help="More stores, to compare side by side.",
)


def _stop_words(_context: click.Context, _option: click.Parameter, given: str | None) -> Any:
    if given is None:
        return None
    if "," in given and not os.path.exists(given):
        return given.split(",")
    try:
        return Path(given).read_text("utf-8-sig").split()
    except FileNotFoundError:
        raise LmstoreError(
            f"there is no file {given}: name a file of stop words, or list them as in 'the,of,'"
        ) from None
    except UnicodeDecodeError:
        raise LmstoreError(f"{given} is not UTF-8: save the stop words in that encoding") from None


stop_word_list = click.option(
    "--stop-words",
    metavar="FILE",
    callback=_stop_words,
    help="Words to leave out, in any case: a file, or a list such as the,of.",
)


@app.command(epilog="Example: lmstore sql news.duckdb \"from zipf where split = 'all' limit 10\"")
@store_path
@click.argument("query")
@memory_budget
@thread_count
@row_format
def sql(store: Path, query: str, memory: str | None, threads: int | None, format: Format) -> None:
    """Run a read-only query."""
    with opened(store, memory, threads) as source:
        print_relation(source.sql(query), format)


@app.command(epilog="Example: lmstore stats english.duckdb german.duckdb")
@store_path
@other_stores
@row_format
def stats(store: Path, others: tuple[Path, ...], format: Format) -> None:
    """Count each split's documents, sentences, tokens and types."""
    _side_by_side([store, *others], "stats", {}, format)


@app.command(epilog="Example: lmstore top news.duckdb 'of the *'")
@store_path
@click.argument(
    "pattern", required=False, help="Words, where * stands for a word or a part of one."
)
@click.option("--n", type=int, help="Words in each n-gram. [default: 1, or the pattern's]")
@click.option("--markers", is_flag=True, help="Let wildcards match <s> and </s>.")
@stop_word_list
@one_split
@row_limit(20)
@row_format
def top(
    store: Path,
    pattern: str | None,
    n: int | None,
    markers: bool,
    stop_words: list[str] | None,
    split: str,
    limit: int,
    format: Format,
) -> None:
    """List the commonest n-grams."""
    with opened(store) as source:
        print_relation(source.top(n, pattern, split, limit or None, markers, stop_words), format)


@app.command(epilog="Example: lmstore zipf english.duckdb german.duckdb --fit")
@store_path
@other_stores
@click.option("--fit", is_flag=True, help="Fit Zipf-Mandelbrot's law, and Zipf's.")
@click.option(
    "--tail", is_flag=True, help="The share of hapaxes, and the types that cover 50, 90 and 99%."
)
@click.option("--spectrum", is_flag=True, help="How many types have each frequency.")
@click.option("--growth", is_flag=True, help="Vocabulary growth, with Heaps' law.")
@chart_path
@replace_flag
@one_split
@row_limit(20)
@row_format
def zipf(
    store: Path,
    others: tuple[Path, ...],
    fit: bool,
    tail: bool,
    spectrum: bool,
    growth: bool,
    chart: Path | None,
    replace: bool,
    split: str,
    limit: int,
    format: Format,
) -> None:
    """Rank the words by frequency, or describe that curve."""
    flags = {
        "zipf_fit": fit,
        "long_tail": tail,
        "frequency_spectrum": spectrum,
        "vocabulary_growth": growth,
    }
    analysis, *more = [name for name, wanted in flags.items() if wanted] or ["zipf"]
    if more:
        raise UsageError("choose one of --fit, --tail, --spectrum and --growth")
    if chart:
        figure = "growth_figure" if growth else "spectrum_figure" if spectrum else "zipf_figure"
        with drawing(chart, replace, [store, *others]) as draw, ExitStack() as stack:
            corpora = [stack.enter_context(opened(each)) for each in (store, *others)]
            draw(lambda charts: [getattr(charts, figure)(*corpora, split=split)])
    options = {"limit": limit or None} if analysis in ("zipf", "frequency_spectrum") else {}
    _side_by_side([store, *others], analysis, {"split": split, **options}, format)


@app.command(epilog="Example: lmstore report news.duckdb news.html")
@store_path
@click.argument("out", type=PATH, metavar="OUT.html")
@replace_flag
def report(store: Path, out: Path, replace: bool) -> None:
    """Write one page of charts and tables, which works offline."""
    with opened(store) as source:
        source.report(out, replace)


def _side_by_side(
    stores: list[Path], analysis: str, options: dict[str, object], format: Format
) -> None:
    from lmstore.storage.connection import records_of

    records = []
    for store in stores:
        with opened(store) as source:
            relation = getattr(source, analysis)(**options)
            if len(stores) == 1:
                return print_relation(relation, format)
            records += [{"store": str(store), **record} for record in records_of(relation)]
    print_records(records, format)
