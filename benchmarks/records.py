"""Scoring records beside a loop over KenLM's module, and `overlap` beside an ingest.

    python benchmarks/records.py CORPUS [--tenfold CORPUS10] [--rounds 3]

Each CORPUS holds train.txt and test.txt, a tokenized sentence a line. KenLM's build_binary must be
on PATH, and its Python module installed. The tenfold corpus takes a few minutes more.
"""

import argparse
import json
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from measuring import LMSTORE, fresh_ingest, medians, on_path, pretokenized, print_table, process

RECORDS = 1_000_000
MEMORY = "2GB"
# The quickest plain loop that we found: `full_scores` is slower than `score` and a look-up a word.
KENLM_LOOP = """
import json, math, sys
import kenlm, pyarrow as pa, pyarrow.parquet as pq
model, ids, texts, tokens, oov, log2, perplexity = kenlm.Model(sys.argv[1]), [], [], [], [], [], []
for line in open(sys.argv[2], encoding="utf-8"):
    record = json.loads(line)
    words, log10 = record["text"].split(), model.score(record["text"])
    ids.append(record["id"])
    texts.append(record["text"])
    tokens.append(len(words))
    oov.append(len(words) - sum(map(model.__contains__, words)))
    log2.append(log10 * math.log2(10))
    perplexity.append(10 ** (-log10 / (len(words) + 1)))
names = ["id", "text", "tokens", "oov", "log2_likelihood", "perplexity"]
pq.write_table(pa.table([ids, texts, tokens, oov, log2, perplexity], names), sys.argv[3])
"""


def write_records(corpus: Path, path: Path, count: int) -> Path:
    """The lines of test.txt, over and over."""
    lines = (corpus / "test.txt").read_text("utf-8").splitlines()
    with path.open("w", encoding="utf-8") as file:
        for number, line in enumerate(islice(cycle(lines), count)):
            file.write(json.dumps({"id": number, "text": line}, ensure_ascii=False) + "\n")
    return path


def scoring(corpus: Path, store: Path, rounds: int) -> None:
    lm, arpa, binary, ours, theirs = (
        store.with_name(name) for name in ("a.lm", "a.arpa", "a.bin", "a.parquet", "k.parquet")
    )
    for model in (lm, arpa):
        process(LMSTORE, "export", store, model)
    process(on_path("build_binary"), arpa, binary)
    records = write_records(corpus, store.with_name("records.jsonl"), RECORDS)
    score = LMSTORE, "score", lm, records, "--output", ours, "--replace"
    own, peer = medians(
        rounds,
        lambda: process(*score).seconds,
        lambda: process(sys.executable, "-c", KENLM_LOOP, binary, records, theirs).seconds,
    )
    peaks = [process(*score).peak_bytes]
    write_records(corpus, records, 4 * RECORDS)
    peaks.append(process(*score[:-2], ours.with_name("b.parquet")).peak_bytes)
    print_table(
        ["A million records to Parquet", "Result"],
        [
            ("lmstore, s", own),
            ("KenLM loop, s", peer),
            ("Times as fast", peer / own),
            ("Peak memory, MB", peaks[0] // 10**6),
            ("Peak memory on four million, MB", peaks[1] // 10**6),
        ],
    )


def agreement(folder: Path) -> None:
    found, expected = (pq.read_table(folder / name) for name in ("a.parquet", "k.parquet"))
    exact = ["id", "text", "tokens", "oov"]
    ratios = found["log2_likelihood"].to_numpy() / expected["log2_likelihood"].to_numpy()
    print_table(
        ["Same fields, tokens and oov", "Largest relative difference in log2_likelihood"],
        [(found.select(exact).equals(expected.select(exact)), float(np.abs(ratios - 1).max()))],
    )


def overlap(corpus: Path, store: Path, rounds: int, *budget: str) -> tuple[object, ...]:
    out = store.with_name("overlap.parquet")
    command = LMSTORE, "overlap", store, corpus / "test.txt", "--split", "train", *budget
    peaks = []

    def compare() -> float:
        done = process(*command, "--output", out, "--replace")
        peaks.append(done.peak_bytes)
        return done.seconds

    ingest, own = medians(
        rounds, lambda: fresh_ingest(store, *pretokenized(corpus), *budget).seconds, compare
    )
    return " ".join([corpus.name, *budget]), ingest, own, own / ingest, max(peaks) // 10**6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--tenfold", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="lmstore-") as folder:
        store = Path(folder, "a.duckdb")
        rows = [overlap(given.corpus, store, given.rounds)]
        scoring(given.corpus, store, given.rounds)
        if given.tenfold:
            rows.append(overlap(given.tenfold, store, 1, "--memory", MEMORY))
        print_table(["Corpus", "Ingest, s", "overlap, s", "Ingests", "Peak memory, MB"], rows)
        # This comes last, since a child's peak memory starts from its parent's.
        agreement(Path(folder))


if __name__ == "__main__":
    main()
