"""Times the models' views and macros in a plain DuckDB client, beside ingest and KenLM.

Usage: python benchmarks/sql.py CORPUS BOOK [--released PATH]
CORPUS holds train.txt and test.txt. PATH is the `lmstore` program of an earlier release.
"""

import argparse
import json
import math
import sys
import tempfile
from pathlib import Path

import duckdb
from measuring import (
    LMSTORE,
    Measured,
    fresh_ingest,
    lmplz,
    medians,
    pretokenized,
    print_table,
    process,
    query,
)

CLIENT = """
import duckdb, json, sys, time
store, setup, statement = sys.argv[1:]
client = duckdb.connect(store, read_only=True).execute("set enable_progress_bar = false;" + setup)
started = time.perf_counter()
client.execute(statement).fetchall()
print(json.dumps(time.perf_counter() - started))
"""
EVERY_COLUMN = "select count(*), max(columns(*)) from probabilities"


def in_client(store: Path, statement: str, setup: str = "") -> Measured:
    """Its `rows` are the statement's seconds."""
    return process(sys.executable, "-c", CLIENT, store, setup, statement)


def on_a_book(book: Path, store: Path, order: int) -> list[object]:
    ingest, evaluation, probabilities = medians(
        3,
        lambda: fresh_ingest(store, book, "--order", order).seconds,
        lambda: in_client(store, "from evaluation").rows,
        lambda: in_client(store, EVERY_COLUMN).rows,
    )
    return [order, ingest, evaluation, evaluation / ingest, probabilities, probabilities / ingest]


def lines_table(corpus: Path, times: int) -> str:
    path = str(corpus / "test.txt").replace("'", "''")
    return f"""
        create temp table lines as
        select string_split(line, ' ') as tokens
        from range({times}), (
            select unnest(string_split(rtrim(content, chr(10)), chr(10))) as line
            from read_text('{path}')
        )
    """


def beside_kenlm(corpus: Path, store: Path, arpa: Path) -> list[list[object]]:
    fresh_ingest(store, *pretokenized(corpus))
    estimating, querying = lmplz(corpus, arpa, 3).seconds, query(corpus, arpa).seconds
    scoring = "select max(columns(*)) from score_table('lines')"
    rows: list[list[object]] = []
    for name, statement, setup, kenlm, target in [
        ("`evaluation`", "from evaluation", "", estimating + querying, "1/3"),
        (
            "Its `test` rows",
            "from evaluation where split = 'test'",
            "",
            estimating + querying,
            "1/10",
        ),
        ("`score_table`", scoring, lines_table(corpus, 1), querying, "1/2, 2 GB"),
        ("Ten times the rows", scoring, lines_table(corpus, 10), 10 * querying, "linear"),
    ]:
        runs = sorted((in_client(store, statement, setup) for _ in range(3)), key=lambda x: x.rows)
        seconds = runs[1].rows
        rows.append([name, seconds, runs[1].peak_bytes / 1e9, kenlm, seconds / kenlm, target])
    return rows


def rows_that_differ(corpus: Path, store: Path) -> int:
    """Between `score_table` and `lmstore score`."""
    scored = json.loads(
        process(LMSTORE, "score", store, corpus / "test.txt", "--format", "json").output
    )
    with duckdb.connect(store, read_only=True) as client:
        found = client.execute(
            f"set enable_progress_bar = false; {lines_table(corpus, 1)};"
            "select token_count, oov, log2_likelihood from score_table('lines')"
        ).fetchall()
    return sum(
        (row["tokens"], row["oov"]) != (tokens, oov)
        or not math.isclose(row["log2_likelihood"], log2_likelihood, rel_tol=1e-6)
        for row, (tokens, oov, log2_likelihood) in zip(scored, found, strict=True)
    )


def beside_release(corpus: Path, folder: Path, released: Path, order: int) -> list[object]:
    ours, theirs = folder / "ours.duckdb", folder / "theirs.duckdb"
    fresh_ingest(ours, *pretokenized(corpus), "--order", order)
    theirs.unlink(missing_ok=True)
    earlier = ["env", "-u", "PYTHONPATH", released]
    process(*earlier, "ingest", theirs, *pretokenized(corpus), "--order", order)
    now, then = medians(
        5,
        lambda: process(LMSTORE, "evaluate", ours).seconds,
        lambda: process(*earlier, "evaluate", theirs).seconds,
    )
    return [order, now, then, now / then]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("book", type=Path)
    parser.add_argument("--released", type=Path)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="lmstore-") as name:
        folder = Path(name)
        store = folder / "store.duckdb"
        print_table(
            ["Order", "Ingest, s", "`evaluation`, s", "Ratio", "`probabilities`, s", "Ratio"],
            (on_a_book(given.book, store, order) for order in (3, 5, 10)),
        )
        print_table(
            ["Query", "Seconds", "Peak GB", "KenLM, s", "Ratio", "Target"],
            beside_kenlm(given.corpus, store, folder / "model.arpa"),
        )
        print(f"\nRows that differ from `lmstore score`: {rows_that_differ(given.corpus, store)}")
        if given.released:
            print_table(
                ["Order", "`lmstore evaluate`, s", "Released, s", "Ratio"],
                (beside_release(given.corpus, folder, given.released, order) for order in (3, 5)),
            )


if __name__ == "__main__":
    main()
