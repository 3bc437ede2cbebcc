"""From text to test perplexity: lmstore beside KenLM and Tongrams, as whole processes in one run.

    python benchmarks/peers.py CORPUS [--orders 3 5] [--rounds 3] [--memory 2GB]

CORPUS holds train.txt and test.txt, a tokenized sentence a line. KenLM's lmplz and query must be on
PATH. Tongrams runs too if its estimate and score are.
"""

import argparse
import math
import re
import shutil
import statistics
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from measuring import (
    LMSTORE,
    Measured,
    fresh_ingest,
    lmplz,
    pretokenized,
    print_table,
    process,
    query,
)


@dataclass(frozen=True)
class Round:
    build: Measured
    score: Measured
    model_bytes: int
    perplexity: float = math.nan


def run_lmstore(corpus: Path, folder: Path, order: int, budget: list[str]) -> Round:
    store = folder / "store.duckdb"
    build = fresh_ingest(store, *pretokenized(corpus), "--order", order, *budget)
    score = process(LMSTORE, "evaluate", store, "--format", "json", *budget)
    return Round(build, score, store.stat().st_size, score.rows[0]["perplexity"])


def run_kenlm(corpus: Path, folder: Path, order: int, _: list[str]) -> Round:
    arpa = folder / "model.arpa"
    build, score = lmplz(corpus, arpa, order), query(corpus, arpa)
    [perplexity] = re.findall(r"including OOVs:\s*(\S+)", score.output)
    return Round(build, score, arpa.stat().st_size, float(perplexity))


def run_tongrams(corpus: Path, folder: Path, order: int, _: list[str]) -> Round:
    index = folder / "index.bin"
    build = process(
        "estimate", corpus / "train.txt", order, "--ram", 2, "--tmp", folder / "tmp", "--out", index
    )
    return Round(build, process("score", index, corpus / "test.txt"), index.stat().st_size)


def compare(
    corpus: Path, order: int, rounds: int, budget: list[str], tongrams: bool
) -> Iterator[list[object]]:
    tools = {"lmstore": run_lmstore, "KenLM": run_kenlm} | (
        {"Tongrams": run_tongrams} if tongrams else {}
    )
    results: dict[str, list[Round]] = {name: [] for name in tools}
    for _ in range(rounds):
        for name, run in tools.items():
            with tempfile.TemporaryDirectory() as folder:
                results[name].append(run(corpus, Path(folder), order, budget))
    ours, theirs = results["lmstore"][0].perplexity, results["KenLM"][0].perplexity
    assert math.isclose(ours, theirs, rel_tol=1e-5), f"the perplexities differ: {ours} and {theirs}"

    totals = {
        name: statistics.median(each.build.seconds + each.score.seconds for each in runs)
        for name, runs in results.items()
    }
    for name, runs in results.items():
        yield [
            order,
            name,
            statistics.median(each.build.seconds for each in runs),
            statistics.median(each.score.seconds for each in runs),
            totals[name],
            f"{totals[name] / totals['lmstore']:.1f}x",
            max(step.peak_bytes for each in runs for step in (each.build, each.score)) // 10**6,
            runs[0].model_bytes // 10**6,
            "" if math.isnan(runs[0].perplexity) else f"{runs[0].perplexity:.4f}",
        ]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--orders", type=int, nargs="+", default=[3, 5])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--memory")
    parser.add_argument("--no-tongrams", action="store_true")
    given = parser.parse_args()
    budget = ["--memory", given.memory] if given.memory else []
    tongrams = bool(shutil.which("estimate")) and not given.no_tongrams
    header = [
        "Order",
        "Tool",
        "Build, s",
        "Score, s",
        "Total, s",
        "Against lmstore",
        "Peak MB",
        "File MB",
        "Perplexity",
    ]
    print_table(
        header,
        (
            row
            for order in given.orders
            for row in compare(given.corpus, order, given.rounds, budget, tongrams)
        ),
    )


if __name__ == "__main__":
    main()
