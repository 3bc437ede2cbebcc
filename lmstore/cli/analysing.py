"""Commands for corpus analytics."""

from pathlib import Path

import click

from lmstore.cli.app import app, opened
from lmstore.cli.options import (
    PATH,
    one_split,
    replace_flag,
    row_format,
    row_limit,
    store_path,
)
from lmstore.cli.rows import Format, print_relation, print_rows
from lmstore.cli.terminal import note
from lmstore.errors import UsageError


@app.command(epilog="Example: lmstore concordance books.duckdb 'white rabbit' --ignore-case")
@store_path
@click.argument("phrase")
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


@app.command(epilog="Example: lmstore collocations books.duckdb --measure pmi --min-count 10")
@store_path
@click.option(
    "--measure", "--by", default="log_likelihood", help="log_likelihood, pmi, t_score or dice."
)
@click.option("--min-count", default=1, help="Leave out rarer pairs.")
@one_split
@row_limit(20)
@row_format
def collocations(
    store: Path, measure: str, min_count: int, split: str, limit: int, format: Format
) -> None:
    """Rank pairs of neighbouring words by their association."""
    with opened(store) as source:
        print_relation(source.collocations(measure, min_count, split, limit or None), format)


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
@click.argument("phrases", nargs=-1, required=True, metavar="PHRASE...")
@click.option("--by", required=True, metavar="FIELD", help="A metadata field, such as year.")
@click.option("--ignore-case/--match-case", default=True, help="Whether any case matches.")
@click.option("--smooth", default=0, help="Values on each side in the moving average.")
@click.option("--chart", type=PATH, metavar="OUT.html", help="Also draw it as a page.")
@replace_flag
@one_split
@row_format
def trend(
    store: Path,
    phrases: tuple[str, ...],
    by: str,
    ignore_case: bool,
    smooth: int,
    chart: Path | None,
    replace: bool,
    split: str,
    format: Format,
) -> None:
    """Follow phrases across a metadata field, such as year."""
    from lmstore.storage.connection import records_of

    with opened(store) as source:
        found = source.trend(phrases, by, ignore_case, smooth, split)
        records = records_of(found)
        if chart:
            from lmstore.report.page import write_trend

            write_trend(records, by, chart, replace)
        print_rows(found.columns, (list(each.values()) for each in records), format)
