"""What a pipeline's digest and checks cost, and which batches they let through.

    python benchmarks/nightly.py CORPUS [--only cost|drops] [--released PATH]

The cost is that of a 1% batch, beside a full ingest. The drops are a week of Reuters news, then
film reviews and German, under `max_perplexity_ratio = 2`.
"""

import argparse
import math
import os
import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from measuring import fresh_ingest, medians, pretokenized, print_table, process, seconds_of

from lmstore.ingestion import steps
from lmstore.ingestion.job import find_changes, ingesting
from lmstore.ingestion.request import Request
from lmstore.monitoring.checks import Checks, ChecksFailed
from lmstore.monitoring.digest import digest_batch, record_batch

PIPELINE = "store = 'news.duckdb'\n[[sources]]\npath = 'in'\n[checks]\nmax_perplexity_ratio = 2"
CHECKS = Checks(max_oov_rate=0.1, max_perplexity_ratio=2, max_removed_share=0.2)


def checking_seconds(store: Path, batch: Path, publish: bool = False) -> float:
    """The work of the `check` task alone."""
    with ingesting(Request.of(store, batch)) as job:
        plan = find_changes(job)
        tokenized = steps.segment_and_tokenize(job, plan, steps.read_sources(job, plan))
        counted = steps.count_ngrams(job, plan, tokenized)

        def check() -> None:
            digest = digest_batch(job)
            assert digest and math.isfinite(digest.perplexity + digest.expected_perplexity)
            CHECKS.failures(digest)
            record_batch(job, digest, plan.before.next_ingestion)

        seconds = seconds_of(check)
        if publish:
            steps.publish(job, counted)
    return seconds


def costs(corpus: Path, folder: Path, released: str | None) -> Iterator[tuple[str, float, float]]:
    lines = (corpus / "train.txt").read_bytes().splitlines(keepends=True)
    first, second, rest = (folder / f"{name}.txt" for name in ("first", "second", "rest"))
    first.write_bytes(b"".join(lines[::100]))
    second.write_bytes(b"".join(lines[1::100]))
    rest.write_bytes(b"".join(line for number, line in enumerate(lines) if number % 100 > 1))
    new, later, full = (folder / f"{name}.duckdb" for name in ("new", "later", "full"))
    fresh_ingest(new, "--pretokenized", "--train", rest, "--test", corpus / "test.txt")
    shutil.copy(new, later)
    checking_seconds(later, first, publish=True)

    def full_ingest(program: str) -> float:
        full.unlink(missing_ok=True)
        return process(
            "env", "-u", "PYTHONPATH", program, "ingest", full, *pretokenized(corpus)
        ).seconds

    contenders = {
        "A full `lmstore ingest`": lambda: fresh_ingest(full, *pretokenized(corpus)).seconds,
        "Digest and checks of a store's first 1% batch": partial(checking_seconds, new, first),
        "Digest and checks of a later 1% batch": partial(checking_seconds, later, second),
    }
    if released:
        contenders["A full ingest by the released program"] = partial(full_ingest, released)
    times = medians(3, *contenders.values())
    return ((name, each, each / times[0]) for name, each in zip(contenders, times, strict=True))


def drops(raw: Path, folder: Path, articles: int) -> Iterator[tuple[object, ...]]:
    from lmstore.flows import pipeline_flow

    news = sorted((raw / "reuters/training").iterdir(), key=lambda each: int(each.stem))
    days = {f"Reuters, day {day}": news[articles * day :][:articles] for day in range(8)}
    strangers = {
        "Film reviews": sorted((raw / "movie_reviews/pos").iterdir())[: articles // 5],
        "German": sorted((raw / "europarl_raw/german").iterdir())[:1],
    }
    pipeline, store = folder / "pipeline.toml", folder / "news.duckdb"
    pipeline.write_text(PIPELINE)
    for name, files in (days | strangers).items():
        (drop := folder / "in" / name).mkdir(parents=True)
        for file in files:
            shutil.copy(file, drop)
        before = store.read_bytes() if store.exists() else None
        try:
            if digest := pipeline_flow(pipeline).digest:
                found, expected = digest.perplexity, digest.expected_perplexity
                yield (
                    name,
                    f"published: {found:.1f}, or {found / expected:.2f} times {expected:.1f}",
                )
        except ChecksFailed as error:
            assert store.read_bytes() == before
            yield name, f"refused: {error.failures[0].finding}"
            shutil.rmtree(drop)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--only", choices=["cost", "drops"])
    parser.add_argument("--articles", type=int, default=300, help="Reuters articles in a day")
    parser.add_argument(
        "--released", help="the released lmstore program, to compare an ingest with"
    )
    given = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="lmstore-") as folder:
        if given.only != "drops":
            rows = costs(given.corpus, Path(folder), given.released)
            print_table(["Work", "Seconds", "Share of a full ingest"], rows)
        if given.only != "cost":
            os.environ.pop("PREFECT_API_URL", None)
            os.environ["PREFECT_HOME"] = f"{folder}/prefect"
            os.environ["PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL"] = "CRITICAL"
            print_table(
                ["Drop", "Perplexity"], drops(given.corpus / "raw", Path(folder), given.articles)
            )


if __name__ == "__main__":
    main()
