"""From text to test perplexity: lmstore beside KenLM and Tongrams, as whole processes in one run.

    python benchmarks/peers.py CORPUS [--orders 3 5] [--rounds 3] [--memory 2GB]

CORPUS holds train.txt and test.txt, a tokenized sentence a line. KenLM's lmplz and query must be on
PATH. Tongrams runs too if its estimate and score are. Each of the peers' memory settings is tried
once, and the quickest is kept.
"""

import argparse
import math
import re
import shutil
import statistics
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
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


Tool = Callable[[Path, Path, int], Round]


def run_lmstore(
    program: object, budget: list[str], corpus: Path, folder: Path, order: int
) -> Round:
    store = folder / "store.duckdb"
    build = fresh_ingest(store, *pretokenized(corpus), "--order", order, *budget, program=program)
    score = process(program, "evaluate", store, "--format", "json", *budget)
    return Round(build, score, store.stat().st_size, score.rows[0]["perplexity"])


def run_kenlm(memory: str, corpus: Path, folder: Path, order: int) -> Round:
    arpa = folder / "model.arpa"
    build, score = lmplz(corpus, arpa, order, memory), query(corpus, arpa)
    [perplexity] = re.findall(r"including OOVs:\s*(\S+)", score.output)
    return Round(build, score, arpa.stat().st_size, float(perplexity))


def run_tongrams(ram: str, corpus: Path, folder: Path, order: int) -> Round:
    index, options = folder / "index.bin", ["--ram", ram, "--tmp", folder / "tmp"]
    build = process("estimate", corpus / "train.txt", order, *options, "--out", index)
    return Round(build, process("score", index, corpus / "test.txt"), index.stat().st_size)


def once(tool: Tool, corpus: Path, order: int) -> Round:
    with tempfile.TemporaryDirectory() as folder:
        return tool(corpus, Path(folder), order)


def contenders(given: argparse.Namespace, order: int) -> dict[str, Tool]:
    def quickest(name: str, run: Callable[..., Round], settings: list[str]) -> dict[str, Tool]:
        def seconds(setting: str) -> float:
            return once(partial(run, setting), given.corpus, order).build.seconds

        best = min(settings, key=seconds) if settings[1:] else settings[0]
        return {name.format(best): partial(run, best)}

    budget = ["--memory", given.memory] if given.memory else []
    tools: dict[str, Tool] = {"lmstore": partial(run_lmstore, LMSTORE, budget)}
    tools |= quickest("KenLM, `-S {}`", run_kenlm, given.kenlm_memory)
    if given.tongrams_ram and shutil.which("estimate"):
        tools |= quickest("Tongrams, `--ram {}`", run_tongrams, given.tongrams_ram)
    if given.released:
        tools["Another lmstore"] = partial(run_lmstore, given.released, budget)
    return tools


def compare(given: argparse.Namespace, order: int) -> Iterator[list[object]]:
    tools = contenders(given, order)
    results: dict[str, list[Round]] = {name: [] for name in tools}
    for _ in range(given.rounds):
        for name, tool in tools.items():
            results[name].append(once(tool, given.corpus, order))
    ours, theirs = (runs[0].perplexity for runs in list(results.values())[:2])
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
    parser.add_argument("--kenlm-memory", nargs="+", default=["400M", "1G"])
    parser.add_argument("--tongrams-ram", nargs="*", default=["0.05", "0.1", "0.25"])
    parser.add_argument("--released", type=Path, help="another lmstore program to compare with")
    given = parser.parse_args()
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
        (row for order in given.orders for row in compare(given, order)),
    )


if __name__ == "__main__":
    main()
