"""Times every command, view, macro, flow and Python method on four stores.

    python benchmarks/width.py CORPUS

The stores are one book, all of CORPUS/raw, a character model of order 8 on three books, and a
million one-line JSON records.
"""

import argparse
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from measuring import LMSTORE, fresh_ingest, print_table, process, seconds_of

import lmstore

BOOKS = ["carroll-alice.txt", "austen-emma.txt", "chesterton-brown.txt"]
QUICK_VIEWS = [
    "settings",
    "sources",
    "ingestions",
    "rejections",
    "withheld",
    "batches",
    "new_words",
    "runs",
    "results",
    "result_summary",
]
VIEWS = [
    "documents", "sentences", "unigrams", "bigrams", "trigrams", "ngrams",
    "mle where split = 'train' and n = 3", "zipf", "corpus_stats",
    "frequency_spectrum", "long_tail", "vocabulary", "bag_of_words", "collocations",
    "document_scores", "ngrams_by('source', 2)",
    "evaluation where split = 'test' and n = 3 and smoothing = 'kneser_ney'",
    "probabilities where n = 3 and smoothing = 'kneser_ney'",
    "evaluate()", "score_tokens(['a', 'I'])", "next_words(['a'])", "one_hot(['a'])",
]  # fmt: skip


def inputs(corpus: Path, folder: Path) -> dict[str, tuple[Path, dict[str, object]]]:
    (folder / "books").mkdir()
    books = [Path(shutil.copy(corpus / "raw/gutenberg" / name, folder / "books")) for name in BOOKS]
    with (
        (corpus / "train.txt").open(encoding="utf-8") as lines,
        (folder / "records.jsonl").open("w") as records,
    ):
        for number, line in enumerate(islice(cycle(lines), 1_000_000)):
            print(
                json.dumps({"text": " ".join(line.split()[:12]), "year": 1900 + number % 100}),
                file=records,
            )
    return {
        "One book": (books[0], {}),
        "17M tokens": (corpus / "raw", {}),
        "Characters, order 8": (folder / "books", {"tokenizer": "characters", "order": 8}),
        "1M records": (folder / "records.jsonl", {}),
    }


def timings(
    source: Path, settings: dict[str, object], folder: Path
) -> Iterator[tuple[str, float | str]]:
    store, text, other = folder / "store.duckdb", folder / "text.txt", folder / "other.duckdb"
    text.write_text("It was one of the best thnigs that she had seen.\n")
    (folder / "experiment.toml").write_text("[experiment]")
    options = [part for name, value in settings.items() for part in (f"--{name}", value)]

    def command(name: str, *arguments: object) -> tuple[str, float]:
        return f"`{name}`", process(LMSTORE, name.split()[0], store, *arguments).seconds

    yield "`ingest`", fresh_ingest(store, source, *options).seconds
    fresh_ingest(other, text, *options)
    yield command("ingest (nothing new)", source)
    yield command("ingest (one line more)", text)
    yield command("keywords", "--where", "source=text.txt")
    yield command("remove", text)
    yield command("sql", "select 1")
    for name in ("check", "stats", "zipf", "evaluate", "generate", "collocations", "skipgrams"):
        yield command(name)
    yield command("top --n 3", "--n", 3)
    yield command("zipf --fit", "--fit")
    yield command("zipf --growth", "--growth")
    yield command("evaluate --min-count 2", "--min-count", 2)
    yield command("score", text)
    yield command("predict", "one of the")
    yield ("`correct`", "") if settings else command("correct", text)
    yield command("mix", other, "--tune", text)
    for extension in ("arpa", "lm", "counts", "parquet"):
        yield command(f"export .{extension}", folder / f"out.{extension}")
        (folder / f"out.{extension}").unlink()
    [words] = process(LMSTORE, "sql", store, "select count(*) from unigrams", "--format=json").rows
    yield command(
        "export --max-ngrams", folder / "small.lm", "--max-ngrams", 2 * max(words.values())
    )
    yield command("derive", folder / "derived.duckdb", "--lowercase")
    yield command("overlap")
    yield command("status")
    yield command("collocations WORD", "a")
    yield command("concordance", "one of")
    yield command("trend", "one of", "--by", "year" if source.suffix == ".jsonl" else "source")
    yield command("similar", "a")
    yield command("similar --document", "--document", 1)
    yield command("experiment", folder / "experiment.toml")
    yield command("reproduce", 1)
    yield command("report", folder / "report.html")

    with lmstore.open(store) as opened:

        def whole(relation: str) -> float:
            return seconds_of(opened.sql(f"select max(hash(columns(*))) from {relation}").fetchall)

        yield "SQL: the slowest bookkeeping view", max(map(whole, QUICK_VIEWS))
        for view in VIEWS:
            yield (
                f"SQL: `{view.split()[0].partition('(')[0]}`{', one model' * (' where ' in view)}",
                whole(view),
            )
        model = opened.model()
        calls: dict[str, Callable[[], object]] = {
            "model.load": model.load,
            "model.score, 10,000 lines": partial(model.score, [text.read_text()] * 10_000),
            "model.predict": partial(model.predict, "one of the"),
            "model.distribution": partial(model.distribution, ["a"]),
            "model.generate, 100": partial(model.generate, 100, seed=1),
            "store.bag_of_words": opened.bag_of_words,
            "store.one_hot": partial(opened.one_hot, "a"),
            "store.folds": partial(opened.folds, 5),
        }
        for name, call in calls.items():
            yield f"Python: {name}", seconds_of(call)

    table = "".join(f"{name} = {json.dumps(value)}\n" for name, value in settings.items())
    pipeline = folder / "pipeline.toml"
    pipeline.write_text(
        f'store = "flow.duckdb"\n[[sources]]\npath = "{source}"\n[settings]\n{table}'
    )
    yield "`run`, with the embedded server", process(LMSTORE, "run", pipeline).seconds


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("corpus", type=Path)
    corpus = parser.parse_args().corpus.absolute()
    columns = {}
    with tempfile.TemporaryDirectory() as shared:
        os.environ.setdefault("PREFECT_HOME", f"{shared}/prefect")
        for name, (source, settings) in inputs(corpus, Path(shared)).items():
            with tempfile.TemporaryDirectory() as folder:
                columns[name] = dict(timings(source, settings, Path(folder)))
    rows = ([step, *(column[step] for column in columns.values())] for step in columns["One book"])
    print_table(
        ["Seconds", *columns],
        ([f"{cell:.2f}" if isinstance(cell, float) else cell for cell in row] for row in rows),
    )


if __name__ == "__main__":
    main()
