"""Commands for corpus analytics."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lmstore.cli.app import Format, Limit, Replace, RowFormat, Split, StorePath, app, opened
from lmstore.cli.rows import print_relation, print_rows
from lmstore.cli.terminal import note
from lmstore.errors import UsageError


@app.command(epilog="Example: lmstore concordance books.duckdb 'white rabbit' --ignore-case")
def concordance(
    store: StorePath,
    phrase: str,
    window: Annotated[int, Option(help="Tokens on each side.")] = 5,
    ignore_case: Annotated[bool, Option("--ignore-case", "-i", help="Match any case.")] = False,
    split: Split = "all",
    limit: Limit = 100,
    format: RowFormat = Format.TABLE,
) -> None:
    """Show a word or phrase in its contexts."""
    with opened(store) as source:
        found = source.concordance(phrase, window, ignore_case, split, limit or None)
        rows = found.fetchall()
        print_rows(found.columns, iter(rows), format)
    if rows and rows[0][-1] > len(rows):
        note(f"note: these are the first {len(rows)} of {rows[0][-1]} matches; --limit 0 shows all")


@app.command(epilog="Example: lmstore collocations books.duckdb --measure pmi --min-count 10")
def collocations(
    store: StorePath,
    measure: Annotated[
        str, Option("--measure", "--by", help="log_likelihood, pmi, t_score or dice.")
    ] = "log_likelihood",
    min_count: Annotated[int, Option(help="Leave out rarer pairs.")] = 1,
    split: Split = "all",
    limit: Limit = 20,
    format: RowFormat = Format.TABLE,
) -> None:
    """Rank pairs of neighbouring words by their association."""
    with opened(store) as source:
        print_relation(source.collocations(measure, min_count, split, limit or None), format)


@app.command(epilog="Example: lmstore skipgrams books.duckdb --n 2 --k 2")
def skipgrams(
    store: StorePath,
    n: Annotated[int, Option(help="Words in each.")] = 2,
    k: Annotated[int, Option(help="The most words to skip in all.")] = 1,
    split: Split = "all",
    limit: Limit = 20,
    format: RowFormat = Format.TABLE,
) -> None:
    """Count k-skip-n-grams."""
    with opened(store) as source:
        print_relation(source.skipgrams(n, k, split, limit or None), format)


@app.command(epilog="Example: lmstore similar books.duckdb king")
def similar(
    store: StorePath,
    word: Annotated[str | None, Argument(help="Find words used like this one.")] = None,
    document: Annotated[
        str | None, Option(help="Or documents like this one: a document_id or a source.")
    ] = None,
    window: Annotated[int, Option(help="Tokens on each side of a word.")] = 2,
    min_count: Annotated[
        int | None, Option(help="Leave out rarer words. [default: 1 to 20, by corpus size]")
    ] = None,
    split: Split = "all",
    limit: Limit = 20,
    format: RowFormat = Format.TABLE,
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
def keywords(
    store: StorePath,
    other: Annotated[
        Path | None,
        Argument(metavar="[OTHER_STORE]", help="Compare with this store.", readable=False),
    ] = None,
    where: Annotated[
        str | None,
        Option(metavar="FIELD=PATTERN", help="Or compare these documents with the rest."),
    ] = None,
    against: Annotated[
        str, Option(metavar="PATTERN", help="With these only, by the same field.")
    ] = "*",
    split: Split = "all",
    limit: Limit = 20,
    format: RowFormat = Format.TABLE,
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
def trend(
    store: StorePath,
    phrases: Annotated[list[str], Argument(metavar="PHRASE...")],
    by: Annotated[str, Option(metavar="FIELD", help="A metadata field, such as year.")],
    ignore_case: Annotated[
        bool, Option("--ignore-case/--match-case", help="Whether any case matches.")
    ] = True,
    smooth: Annotated[int, Option(help="Values on each side in the moving average.")] = 0,
    chart: Annotated[
        Path | None, Option(metavar="OUT.html", help="Also draw it as a page.")
    ] = None,
    replace: Replace = False,
    split: Split = "all",
    format: RowFormat = Format.TABLE,
) -> None:
    """Follow phrases across a metadata field, such as year."""
    with opened(store) as source:
        found = source.trend(phrases, by, ignore_case, smooth, split)
        rows = found.fetchall()
        if chart:
            from lmstore.report.page import write_trend

            source.check_is_not_own(chart)
            write_trend(
                [dict(zip(found.columns, row, strict=True)) for row in rows], by, chart, replace
            )
        print_rows(found.columns, iter(rows), format)
