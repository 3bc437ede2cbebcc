"""Commands that query a store or describe its corpus."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lmstore.cli.app import (
    Format,
    Limit,
    Memory,
    Replace,
    RowFormat,
    Split,
    StorePath,
    Threads,
    app,
    opened,
)
from lmstore.cli.rows import print_records, print_relation

OtherStores = Annotated[
    list[Path] | None,
    Argument(metavar="[STORE]...", help="More stores, to compare side by side.", readable=False),
]


@app.command(epilog="Example: lmstore sql news.duckdb \"from zipf where split = 'all' limit 10\"")
def sql(
    store: StorePath,
    query: str,
    memory: Memory = None,
    threads: Threads = None,
    format: RowFormat = Format.TABLE,
) -> None:
    """Run a read-only query."""
    with opened(store, memory, threads) as source:
        print_relation(source.sql(query), format)


@app.command(epilog="Example: lmstore stats english.duckdb german.duckdb")
def stats(store: StorePath, others: OtherStores = None, format: RowFormat = Format.TABLE) -> None:
    """Count each split's documents, sentences, tokens and types."""
    _side_by_side([store, *(others or [])], "stats", {}, format)


@app.command(epilog="Example: lmstore top news.duckdb 'of the *'")
def top(
    store: StorePath,
    pattern: Annotated[
        str | None, Argument(help="Words, where * stands for a word or a part of one.")
    ] = None,
    n: Annotated[
        int | None, Option(help="Words in each n-gram. [default: 1, or the pattern's]")
    ] = None,
    markers: Annotated[bool, Option("--markers", help="Let wildcards match <s> and </s>.")] = False,
    split: Split = "all",
    limit: Limit = 20,
    format: RowFormat = Format.TABLE,
) -> None:
    """List the commonest n-grams."""
    with opened(store) as source:
        print_relation(source.top(n, pattern, split, limit or None, markers), format)


@app.command(epilog="Example: lmstore zipf english.duckdb german.duckdb --fit")
def zipf(
    store: StorePath,
    others: OtherStores = None,
    fit: Annotated[bool, Option("--fit", help="Fit Zipf-Mandelbrot's law, and Zipf's.")] = False,
    tail: Annotated[
        bool,
        Option("--tail", help="The share of hapaxes, and the types that cover 50, 90 and 99%."),
    ] = False,
    spectrum: Annotated[
        bool, Option("--spectrum", help="How many types have each frequency.")
    ] = False,
    growth: Annotated[bool, Option("--growth", help="Vocabulary growth, with Heaps' law.")] = False,
    split: Split = "all",
    limit: Limit = 20,
    format: RowFormat = Format.TABLE,
) -> None:
    """Rank the words by frequency, or describe that curve."""
    from lmstore.errors import UsageError

    flags = {
        "zipf_fit": fit,
        "long_tail": tail,
        "frequency_spectrum": spectrum,
        "vocabulary_growth": growth,
    }
    analysis, *more = [name for name, wanted in flags.items() if wanted] or ["zipf"]
    if more:
        raise UsageError("choose one of --fit, --tail, --spectrum and --growth")
    options = {"limit": limit or None} if analysis in ("zipf", "frequency_spectrum") else {}
    _side_by_side([store, *(others or [])], analysis, {"split": split, **options}, format)


@app.command(epilog="Example: lmstore report news.duckdb news.html")
def report(
    store: StorePath, out: Annotated[Path, Argument(metavar="OUT.html")], replace: Replace = False
) -> None:
    """Write one page of charts and tables, which works offline."""
    with opened(store) as source:
        source.report(out, replace)


def _side_by_side(
    stores: list[Path], analysis: str, options: dict[str, object], format: Format
) -> None:
    records = []
    for store in stores:
        with opened(store) as source:
            relation = getattr(source, analysis)(**options)
            if len(stores) == 1:
                return print_relation(relation, format)
            records += [
                {"store": str(store), **dict(zip(relation.columns, row, strict=True))}
                for row in relation.fetchall()
            ]
    print_records(records, format)
