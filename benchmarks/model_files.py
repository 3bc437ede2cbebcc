"""Model files beside KenLM at order 3: building, scoring, generating, pruning and merging.

    python benchmarks/model_files.py CORPUS [--tenfold CORPUS10] [--released LMSTORE] [--rounds 3]

Each CORPUS holds train.txt and test.txt, a tokenized sentence a line. KenLM's lmplz, build_binary
and query must be on PATH, and its Python module installed. LMSTORE is an earlier release's program,
with its `python` beside it. The tenfold corpus takes about ten minutes more.
"""

import argparse
import math
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import kenlm
from measuring import (
    LMSTORE,
    fresh_ingest,
    medians,
    on_path,
    pretokenized,
    print_table,
    process,
    query,
    seconds_of,
)

import lmstore

Row = tuple[object, ...]

CUT_OFFS = ("0,0,1", "0,1,1", "0,3,3", "0,10,10")
PROBABILITY_TIMER = """
import sys, time, lmstore
model, words = lmstore.load_model(sys.argv[1]).load(), open(sys.argv[2]).read(200_000).split()
started = time.perf_counter()
for place in range(2, len(words)):
    model.probability(words[place], words[place - 2 : place])
print((time.perf_counter() - started) / (len(words) - 2))
"""


class Files:
    """One corpus, and what is made from it."""

    def __init__(self, corpus: Path, folder: Path) -> None:
        folder.mkdir()
        self.corpus, self.folder, self.test = corpus, folder, corpus / "test.txt"
        self.store, self.lm, self.arpa, self.binary, self.earlier, self.line = (
            folder / name
            for name in ("a.duckdb", "a.lm", "k.arpa", "k.bin", "b.duckdb", "line.txt")
        )
        self.line.write_text("It is one of the best .\n")

    def build(self) -> float:
        self.lm.unlink(missing_ok=True)
        ingest = fresh_ingest(self.store, *pretokenized(self.corpus))
        return ingest.seconds + process(LMSTORE, "export", self.store, self.lm).seconds

    def lmplz(self, *options: object) -> float:
        usual = "-o", 3, "-S", "400M", "-T", self.folder, "--discount_fallback", "--arpa", self.arpa
        return process(on_path("lmplz"), *usual, *options, stdin=self.corpus / "train.txt").seconds

    def build_kenlm(self) -> float:
        return self.lmplz() + process(on_path("build_binary"), self.arpa, self.binary).seconds

    def perplexity(self, model: Path) -> float:
        scored = process(LMSTORE, "score", model, self.test, "--total", "--format", "json")
        return scored.rows[0]["perplexity"]

    def kenlm_perplexity(self, model: Path) -> float:
        theirs, lines = kenlm.Model(str(model)), self.test.read_text().splitlines()
        scores = [score for line in lines for score, *_ in theirs.full_scores(line)]
        return 10 ** (-math.fsum(scores) / len(scores))


def alone(program: Path) -> list[object]:
    """The earlier release must not import this one."""
    return ["env", "-u", "PYTHONPATH", program]


def timed(*command: object) -> Callable[[], float]:
    return lambda: process(*command).seconds


def compared(name: str, rounds: int, ours: Callable[[], float], other: Callable[[], float]) -> Row:
    own, theirs = medians(rounds, ours, other)
    return name, own, theirs, theirs / own


def beside_kenlm(files: Files, rounds: int) -> Iterator[Row]:
    yield compared("Text to a model file, s", rounds, files.build, files.build_kenlm)
    ours, theirs = (path.stat().st_size / 1e6 for path in (files.lm, files.binary))
    yield "File size, MB", round(ours), round(theirs), theirs / ours
    lines = files.test.read_text().splitlines()
    model, peer = lmstore.load_model(files.lm), kenlm.Model(str(files.binary))
    yield compared(
        "Score test.txt, loaded, s",
        7,
        partial(seconds_of, lambda: model.score(lines)),
        partial(seconds_of, lambda: list(map(peer.score, lines))),
    )
    total = timed(LMSTORE, "score", files.lm, files.test, "--total")
    yield compared(
        "`score --total`, s", 5, total, lambda: query(files.corpus, files.binary).seconds
    )


def beside_release(files: Files, released: Path, rounds: int) -> Iterator[Row]:
    def microseconds(python: list[object], model: Path) -> float:
        return 1e6 * float(
            process(*python, "-P", "-c", PROBABILITY_TIMER, model, files.test).output
        )

    process(*alone(released), "ingest", files.earlier, *pretokenized(files.corpus))
    yield compared(
        "`model.probability`, µs",
        1,
        partial(microseconds, [sys.executable], files.lm),
        partial(microseconds, alone(released.with_name("python")), files.earlier),
    )
    for command, argument in (("predict", "one of the"), ("score", files.line)):
        yield compared(
            f"`{command}` of one line from a store, s",
            rounds,
            timed(LMSTORE, command, files.store, argument),
            timed(*alone(released), command, files.earlier, argument),
        )


def pruning(files: Files) -> Iterator[Row]:
    small = files.folder / "small.arpa"
    for cuts in CUT_OFFS:
        files.lmplz("--prune", *cuts.split(","))
        with files.arpa.open() as file:
            size = sum(int(line.partition("=")[2]) for line in islice(file, 1, 4))
        row: list[object] = [cuts, f"{size:,}", f"{files.kenlm_perplexity(files.arpa):.3f}"]
        with lmstore.open(files.store) as store:
            row.append(f"{sum(store.model().export(small, True, prune=cuts).ngrams):,}")
            row.append(f"{files.perplexity(small):.3f}")
        for model in (files.lm, files.store):
            process(LMSTORE, "export", model, small, "--max-ngrams", size, "--replace")
            row.append(f"{files.perplexity(small):.3f}")
        yield *row, f"{files.kenlm_perplexity(small):.3f}"


def merging(files: Files) -> Iterator[Row]:
    """Of two models, each of half of train."""
    lines, merged = (files.corpus / "train.txt").read_text().splitlines(), files.folder / "m.arpa"
    text, middle = files.folder / "half.txt", len(lines) // 2
    for name, halves in {
        "Odd and even lines": (lines[::2], lines[1::2]),
        "First and second half": (lines[:middle], lines[middle:]),
    }.items():
        models = []
        for half in halves:
            text.write_text("\n".join(half))
            fresh_ingest(files.folder / "half.duckdb", "--pretokenized", "--train", text)
            models.append(lmstore.load_model(files.folder / "half.duckdb").load())
        mixture = lmstore.Mixture(models)
        mixture.export(merged, replace=True)
        live = mixture.total(files.test.read_text().splitlines()).perplexity
        perplexities = live, files.perplexity(merged), files.kenlm_perplexity(merged)
        yield name, *(f"{each:.3f}" for each in perplexities)


def under_budget(files: Files) -> Iterator[Row]:
    """Memory that is not mapped from a file, as Linux reports it every 20 ms."""
    for command, *arguments in (
        ("score", files.test, "--total"),
        ("generate", "--seed", 1),
        ("correct", files.line),
        ("export", files.folder / "again.lm"),
    ):
        words = [LMSTORE, command, files.store, *arguments, "--memory", "2GB"]
        started, peak = time.perf_counter(), 0
        with subprocess.Popen(list(map(str, words)), stdout=subprocess.DEVNULL) as child:
            while child.poll() is None:
                status = Path(f"/proc/{child.pid}/status").read_text().partition("RssAnon:")[2]
                peak = max(peak, int((status or "0").split()[0]))
                time.sleep(0.02)
        yield f"`{command}`", time.perf_counter() - started, peak * 1024 / 1e9, child.returncode


def at_scale(single: Files, tenfold: Files, released: Path | None) -> None:
    print_table(["Tenfold corpus", "lmstore", "KenLM", "Ratio"], beside_kenlm(tenfold, 1))
    print_table(
        ["From a .lm file, s", "Single", "Tenfold", "Ratio"],
        (
            compared(f"`{name}`", 7, *(timed(LMSTORE, name, each.lm) for each in (single, tenfold)))
            for name in ("generate", "predict")
        ),
    )
    print_table(["Tenfold store under 2GB", "Seconds", "GB", "Exit code"], under_budget(tenfold))
    if released:
        process(*alone(released), "ingest", tenfold.earlier, *pretokenized(tenfold.corpus))
        ours = timed(LMSTORE, "generate", tenfold.store, "--seed", 1, "--memory", "2GB")
        earlier = timed(*alone(released), "generate", tenfold.earlier, "--seed", 1)
        row = compared("One sentence, s", 1, ours, earlier)
        print_table(["Tenfold store", "lmstore", "Released", "Ratio"], [row])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--tenfold", type=Path)
    parser.add_argument("--released", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--skip-quality", action="store_true", help="no pruning and merging")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="lmstore-") as folder:
        files = Files(given.corpus, Path(folder, "single"))
        print_table(["Order 3", "lmstore", "KenLM", "Ratio"], beside_kenlm(files, given.rounds))
        if given.released:
            rows = beside_release(files, given.released, given.rounds)
            print_table(["Order 3", "lmstore", "Released", "Ratio"], rows)
        if not given.skip_quality:
            header = ["Cut-offs", "KenLM's n-grams", "Its perplexity", "`--prune`: n-grams"]
            header += ["Perplexity", "`--max-ngrams` of a .lm", "Of a store", "That by `kenlm`"]
            print_table(header, pruning(files))
            print_table(["Models", "Live", "Merged", "By `kenlm`"], merging(files))
        if given.tenfold:
            at_scale(files, Files(given.tenfold, Path(folder, "tenfold")), given.released)


if __name__ == "__main__":
    main()
