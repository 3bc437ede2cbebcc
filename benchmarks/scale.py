"""A corpus far larger than memory: each step once, beside KenLM with the same memory.

    python benchmarks/scale.py SMALLER_CORPUS CORPUS [--gigabytes 4]

Each folder holds train.txt and test.txt. The smaller one is only ingested, before and after the
other, to show how the time grows. KenLM's lmplz and query must be on PATH. A billion tokens need
about 50 GB under TMPDIR, and `query` holds its whole model in memory.
"""

import argparse
import math
import re
import tempfile
from collections.abc import Iterator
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

Rows = Iterator[list[object]]

ADDED_SHARE = 0.001


def row(step: str, measured: Measured, file: Path | None = None, note: str = "") -> list[object]:
    size = f"{file.stat().st_size / 1e9:.1f}" if file else ""
    return [step, f"{measured.seconds:.1f}", f"{measured.peak_bytes / 1e9:.1f}", size, note]


def new_text(corpus: Path, path: Path) -> Path:
    """Some of train.txt with each line backwards, so that most of its n-grams are new."""
    train = corpus / "train.txt"
    size = ADDED_SHARE * (train.stat().st_size + (corpus / "test.txt").stat().st_size)
    with train.open("rb") as file:
        lines = file.readlines(int(size))
    path.write_bytes(b"".join(b" ".join(line.split()[::-1]) + b"\n" for line in lines))
    return path


def steps(smaller: Path, corpus: Path, gigabytes: int, folder: Path) -> Rows:
    store, other, model = folder / "store.duckdb", folder / "other.duckdb", folder / "model.lm"
    budget = ["--memory", f"{gigabytes}GB"]

    def ingest_smaller() -> list[object]:
        return row(
            "Ingest the smaller", fresh_ingest(other, *pretokenized(smaller), *budget), other
        )

    yield ingest_smaller()
    yield row("Ingest", fresh_ingest(store, *pretokenized(corpus), *budget), store)
    yield ingest_smaller()
    scored = process(LMSTORE, "evaluate", store, "--format", "json", *budget)
    ours = scored.rows[0]["perplexity"]
    yield row("`evaluate`", scored, note=f"{ours:.4f}")
    yield row("`export` to `.lm`", process(LMSTORE, "export", store, model, *budget), model)
    scored = process(LMSTORE, "score", model, corpus / "test.txt", "--total", "--format", "json")
    yield row("`score --total` from it", scored, note=f"{scored.rows[0]['perplexity']:.4f}")
    model.unlink()
    more = new_text(corpus, folder / "more.txt")
    yield row("Add 0.1%", process(LMSTORE, "ingest", store, "--train", more, *budget), store)
    store.unlink()
    other.unlink()

    arpa = folder / "model.arpa"
    yield row(f"KenLM: `lmplz -S {gigabytes}G`", lmplz(corpus, arpa, 3, f"{gigabytes}G"), arpa)
    scored = query(corpus, arpa)
    [theirs] = map(float, re.findall(r"including OOVs:\s*(\S+)", scored.output))
    yield row("KenLM: `query`", scored, note=f"{theirs:.4f}")
    assert math.isclose(ours, theirs, rel_tol=1e-5), f"the perplexities differ: {ours} and {theirs}"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("smaller", type=Path)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--gigabytes", type=int, default=4)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        print_table(
            ["Step", "Seconds", "Peak GB", "File GB", "Perplexity"],
            steps(given.smaller, given.corpus, given.gigabytes, Path(folder)),
        )


if __name__ == "__main__":
    main()
