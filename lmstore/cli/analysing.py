"""Commands for corpus analytics."""

from pathlib import Path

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
from lmstore.cli.querying import stop_word_list
from lmstore.cli.rows import Format, print_relation, print_rows
from lmstore.cli.terminal import note
from lmstore.errors import UsageError


@app.command(epilog="Example: lmstore concordance books.duckdb 'white rabbit' --ignore-case")
@store_path
@click.argument("phrase", help="Words, where * stands for a word or a part of one.")
@click.option("--window", default=5, help="Tokens on each side.")
@click.option("--ignore-case", "-i", is_flag=True, help="Match any case.")
@one_split
@row_limit(100)
@row_format
def concordance(
    store: Path, phrase: str, window: int, ignore_case: bool, split: str, limit: int, format: Format
) -> None:
    """Show a word or phrase in its contexts."""
    with opened(store) as source:
        found = source.concordance(phrase, window, ignore_case, split, limit or None)
        rows = found.fetchall()
        print_rows(found.columns, iter(rows), format)
    if rows and rows[0][-1] > len(rows):
        note(f"note: these are the first {len(rows)} of {rows[0][-1]} matches; --limit 0 shows all")


@app.command(epilog="Example: lmstore collocations books.duckdb queen --window 3 --min-count 5")
@store_path
@click.argument("word", required=False, help="Rank the neighbours of this word or phrase.")
@click.option("--window", type=int, help="Tokens on each side of WORD. [default: 5]")
@click.option("--ignore-case", "-i", is_flag=True, help="Match WORD in any case.")
@click.option(
    "--measure", "--by", default="log_likelihood", help="log_likelihood, pmi, t_score or dice."
)
@click.option("--min-count", default=1, help="Leave out rarer pairs.")
@stop_word_list
@one_split
@row_limit(20)
@row_format
def collocations(
    store: Path,
    word: str | None,
    window: int | None,
    ignore_case: bool,
    measure: str,
    min_count: int,
    stop_words: list[str] | None,
    split: str,
    limit: int,
    format: Format,
) -> None:
    """Rank word pairs, or one word's neighbours, by association."""
    if word is None and (window is not None or ignore_case):
        raise UsageError("--window and --ignore-case are for one word's neighbours: name the word")
    with opened(store) as source:
        found = source.collocations(
            measure,
            min_count,
            split,
            limit or None,
            word=word,
            window=5 if window is None else window,
            ignore_case=ignore_case,
            stop_words=stop_words,
        )
        print_relation(found, format)


@app.command(epilog="Example: lmstore skipgrams books.duckdb --n 2 --k 2")
@store_path
@click.option("--n", default=2, help="Words in each.")
@click.option("--k", default=1, help="The most words to skip in all.")
@one_split
@row_limit(20)
@row_format
def skipgrams(store: Path, n: int, k: int, split: str, limit: int, format: Format) -> None:
    """Count k-skip-n-grams."""
    with opened(store) as source:
        print_relation(source.skipgrams(n, k, split, limit or None), format)


@app.command(epilog="Example: lmstore similar books.duckdb king")
@store_path
@click.argument("word", required=False, help="Find words used like this one.")
@click.option("--document", help="Or documents like this one: a document_id or a source.")
@click.option("--window", default=2, help="Tokens on each side of a word.")
@click.option(
    "--min-count", type=int, help="Leave out rarer words. [default: 1 to 20, by corpus size]"
)
@one_split
@row_limit(20)
@row_format
def similar(
    store: Path,
    word: str | None,
    document: str | None,
    window: int,
    min_count: int | None,
    split: str,
    limit: int,
    format: Format,
) -> None:
    """Find similar words (positive PMI) or documents (TF-IDF)."""
    with opened(store) as source:
        if word is not None and document is None:
            print_relation(
                source.similar_words(word, window, min_count, split, limit or None), format
            )
        elif document is not None and word is None:
            print_relation(source.similar_documents(document, split, limit or None), format)
        else:
            raise UsageError("give either a word or --document")


@app.command(epilog="Example: lmstore keywords speeches.duckdb --where 'year=19*'")
@store_path
@click.argument(
    "other", type=PATH, required=False, metavar="[OTHER_STORE]", help="Compare with this store."
)
@click.option("--where", metavar="FIELD=PATTERN", help="Or compare these documents with the rest.")
@click.option(
    "--against", default="*", metavar="PATTERN", help="With these only, by the same field."
)
@one_split
@row_limit(20)
@row_format
def keywords(
    store: Path,
    other: Path | None,
    where: str | None,
    against: str,
    split: str,
    limit: int,
    format: Format,
) -> None:
    """List the words typical of some documents, or a store."""
    with opened(store) as source:
        if other and where is None:
            print_relation(source.keywords_against(other, split, limit or None), format)
        elif where and "=" in where and other is None:
            field, _, pattern = where.partition("=")
            print_relation(source.keywords(field, pattern, against, split, limit or None), format)
        else:
            raise UsageError("give either a second store or --where FIELD=PATTERN")


@app.command(epilog="Example: lmstore trend speeches.duckdb war peace --by year --smooth 3")
@store_path
@click.argument(
    "phrases", nargs=-1, required=True, metavar="PHRASE...", help="Each may hold *, as in top."
)
@click.option("--by", required=True, metavar="FIELD", help="A metadata field, such as year.")
@click.option("--ignore-case/--match-case", default=True, help="Whether any case matches.")
@click.option("--smooth", default=0, help="Values on each side in the moving average.")
@click.option("--per", metavar="PERIOD", help="Group dates by day, month or year.")
@click.option("--date-format", metavar="FORMAT", help="How the dates are written: %d/%m/%Y.")
@chart_path
@replace_flag
@one_split
@row_format
def trend(
    store: Path,
    phrases: tuple[str, ...],
    by: str,
    ignore_case: bool,
    smooth: int,
    per: str | None,
    date_format: str | None,
    chart: Path | None,
    replace: bool,
    split: str,
    format: Format,
) -> None:
    """Follow phrases across a metadata field, such as year."""
    from lmstore.analytics.fields import Grouping
    from lmstore.analytics.trends import COLUMNS, measure_trend

    grouping = Grouping(by, per, date_format)
    with opened(store) as source:
        with drawing(chart, replace, [store]) as draw:
            found = measure_trend(
                source.connection, source.settings, phrases, grouping, ignore_case, smooth, split
            )
            draw(lambda charts: [charts.figure_of_trend(found, store.stem)])
        print_relation(source.connection.from_arrow(found.rows.select(COLUMNS)), format)
    for text in found.notes():
        note(f"note: {text}")


@app.command(epilog="Example: lmstore explore speeches.duckdb")
@store_path
@click.option("--port", default=0, show_default=False, help="[default: any free one]")
@memory_budget
@thread_count
def explore(store: Path, port: int, memory: str | None, threads: int | None) -> None:
    """Look up phrases in a page that only this machine can open."""
    from lmstore.explorer import explore

    with explore(store, port, memory, threads) as explorer:
        print(explorer.url, flush=True)
        note("Open this address in a browser. Ctrl-C stops the explorer.")
        explorer.wait()
