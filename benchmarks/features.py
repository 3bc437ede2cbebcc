"""Each feature beside the tool that people use for it today, in one run.

    python benchmarks/features.py CORPUS [PART...]

The parts are text, incremental, sources, arpa, spelling, experiments, analytics and small.
CORPUS holds train.txt, test.txt and the running text in raw/. It needs KenLM's lmplz and query on
PATH, and the modules nltk (with punkt_tab), scikit-learn and symspellpy.
"""

import argparse
import json
import random
import shutil
import sqlite3
import string
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path

from measuring import (
    LMSTORE,
    fresh_ingest,
    lmplz,
    medians,
    pretokenized,
    print_table,
    process,
    query,
    seconds_of,
)

import lmstore
from lmstore.ingestion import steps
from lmstore.ingestion.job import find_changes, ingesting
from lmstore.ingestion.request import Request

Rows = Iterator[tuple[str, float | str, str, float | str]]
"""What lmstore did and its figure; what it is compared with, and that figure."""

ROUNDS = 3


def command(*arguments: object) -> Callable[[], float]:
    return lambda: process(LMSTORE, *arguments).seconds


def lines_of(path: Path) -> list[str]:
    return path.read_text("utf-8").removesuffix("\n").split("\n")


def text(corpus: Path, store: Path) -> Rows:
    import nltk

    def ours() -> None:
        with ingesting(Request.of(store.with_name("new.duckdb"), corpus / "raw")) as job:
            plan = find_changes(job)
            steps.segment_and_tokenize(job, plan, steps.read_sources(job, plan))

    def theirs() -> None:
        for path in (corpus / "raw").rglob("*.txt"):
            nltk.word_tokenize(path.read_text("utf-8"))

    raw, lines = medians(
        5,
        lambda: fresh_ingest(store, corpus / "raw").seconds,
        lambda: fresh_ingest(store, *pretokenized(corpus)).seconds,
    )
    yield "Ingest `raw/`", raw, "Ingest the pretokenized files", lines
    yield (
        "Read, segment and tokenize `raw/`",
        *medians(ROUNDS, lambda: seconds_of(ours)),
        "NLTK's Punkt and word tokenizer",
        seconds_of(theirs),
    )


def incremental(corpus: Path, store: Path) -> Rows:
    folder = Path(shutil.copytree(corpus / "raw", store.with_name("raw")))
    files = sorted(folder.rglob("*.txt"))
    random.Random(0).shuffle(files)
    total = sum(path.stat().st_size for path in files)

    def set_aside(share: float) -> dict[Path, bytes]:
        taken: dict[Path, bytes] = {}
        while (room := share * total - sum(map(len, taken.values()))) > 2000:
            if (path := files.pop()).stat().st_size <= room:
                taken[path] = path.read_bytes()
        return taken

    def adding(taken: dict[Path, bytes]) -> float:
        for path, content in taken.items():
            path.write_bytes(content)
        return process(LMSTORE, "ingest", store, folder).seconds

    def build_without(*parts: dict[Path, bytes]) -> float:
        for path in (path for part in parts for path in part):
            path.unlink()
        return fresh_ingest(store, folder).seconds

    one_percent = set_aside(0.01)
    full, added, nothing = medians(
        5, lambda: build_without(one_percent), lambda: adding(one_percent), lambda: adding({})
    )
    yield "Ingest `raw/` with nothing new", nothing, "A full build", full
    yield "Add 1% to it", added, "A full build", full
    small = [set_aside(0.001) for _ in range(50)]
    build_without(*small)
    for part in small:
        adding(part)
    grown = store.stat().st_size
    build_without()
    yield (
        "MB after 50 additions of 0.1%",
        grown / 1e6,
        "MB of a fresh build",
        store.stat().st_size / 1e6,
    )


def sources(corpus: Path, store: Path) -> Rows:
    archive = shutil.make_archive(str(store.with_name("raw")), "zip", corpus / "raw")
    zipped, files = medians(
        ROUNDS,
        lambda: fresh_ingest(store, archive).seconds,
        lambda: fresh_ingest(store, corpus / "raw").seconds,
    )
    yield "Ingest `raw/` as one zip", zipped, "As files", files

    texts = (" ".join(line.split()[:12]) for line in cycle(lines_of(corpus / "train.txt")))
    records = list(enumerate(islice(texts, 1_000_000)))
    lines, database = store.with_name("records.jsonl"), store.with_name("records.sqlite")
    lines.write_text("".join(json.dumps({"id": key, "text": text}) + "\n" for key, text in records))
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute("create table records (id integer, text text)")
        connection.executemany("insert into records values (?, ?)", records)
    table = [f"sqlite:///{database}", "--query", "select id, text from records"]
    plain, with_ids, rows = medians(
        ROUNDS,
        lambda: fresh_ingest(store, lines).seconds,
        lambda: fresh_ingest(store, lines, "--id-field", "id").seconds,
        lambda: fresh_ingest(store, *table).seconds,
    )
    yield "Ingest a million records from SQLite", rows, "From JSON Lines", plain
    yield "From JSON Lines with `--id-field`", with_ids, "Without", plain

    def derive() -> float:
        (new := store.with_name("derived.duckdb")).unlink(missing_ok=True)
        return process(LMSTORE, "derive", store, new).seconds

    ingest, derived = medians(
        ROUNDS, lambda: fresh_ingest(store, *pretokenized(corpus)).seconds, derive
    )
    yield "`derive` the whole pretokenized store", derived, "Ingest it", ingest


def arpa(corpus: Path, store: Path) -> Rows:
    export = command("export", store, store.with_name("ours.arpa"), "--replace")
    ours, theirs = medians(
        ROUNDS,
        lambda: fresh_ingest(store, *pretokenized(corpus)).seconds + export(),
        lambda: lmplz(corpus, store.with_name("theirs.arpa"), 3).seconds,
    )
    yield "Ingest and export ARPA", ours, "`lmplz`", theirs


def with_typo(word: str, rng: random.Random) -> str:
    while True:
        at, letter = rng.randrange(len(word) - 1), rng.choice(string.ascii_lowercase)
        start, this, following, rest = word[:at], word[at], word[at + 1], word[at + 2 :]
        slips = [following, following + this, letter + following, letter + this + following]
        if (typed := start + rng.choice(slips) + rest) != word:
            return typed


def spelling(corpus: Path, store: Path) -> Rows:
    from symspellpy import SymSpell, Verbosity

    def is_plain(word: str) -> bool:
        return len(word) > 2 and word.isalpha() and word.islower()

    rng, peer = random.Random(0), SymSpell(max_dictionary_edit_distance=2)
    usable = [
        words
        for words in map(str.split, lines_of(corpus / "test.txt"))
        if any(map(is_plain, words))
    ]
    clean = rng.sample(usable, 1000)
    places = [
        rng.choice([at for at, word in enumerate(words) if is_plain(word)]) for words in clean
    ]
    typed = [
        [*words[:at], with_typo(words[at], rng), *words[at + 1 :]]
        for words, at in zip(clean, places, strict=True)
    ]
    fresh_ingest(store, *pretokenized(corpus))
    with lmstore.open(store) as opened:
        ours = [
            line.split()
            for line in opened.correct(map(" ".join, typed + clean))["corrected"].to_pylist()
        ]
        for word, count in opened.sql(
            "select word, count from zipf where split = 'train'"
        ).fetchall():
            peer.create_dictionary_entry(word, count)
    theirs = [
        [
            peer.lookup(word, Verbosity.TOP, include_unknown=True)[0].term
            if word.isalpha()
            else word
            for word in words
        ]
        for words in typed + clean
    ]

    def rates(corrected: list[list[str]]) -> list[str]:
        mended = [
            new[at] == old[at] for new, old, at in zip(corrected, clean, places, strict=False)
        ]
        whole = [new == old for new, old in zip(corrected, clean, strict=False)]
        changed = [
            a != b
            for new, old in zip(corrected[len(clean) :], clean, strict=True)
            for a, b in zip(new, old, strict=True)
            if b.isalpha()
        ]
        return [f"{sum(each) / len(each):.1%}" for each in (mended, whole, changed)]

    names = [
        "`correct`: typos mended",
        "`correct`: sentences restored",
        "`correct`: clean words changed",
    ]
    for name, own, other in zip(names, rates(ours), rates(theirs), strict=True):
        yield name, own, "symspellpy", other


def experiments(corpus: Path, store: Path) -> Rows:
    arpa, grid, folds = (
        store.with_name(name) for name in ("model.arpa", "grid.toml", "folds.toml")
    )
    grid.write_text(
        "[experiment]\norders = [1, 2, 3]\n"
        'smoothing = ["mle", "laplace", "witten_bell", "absolute", "kneser_ney"]'
    )
    folds.write_text("[experiment]\nfolds = 5")
    ingest, crossed, compared, kenlm = medians(
        ROUNDS,
        lambda: fresh_ingest(store, *pretokenized(corpus)).seconds,
        command("experiment", store, folds),
        command("experiment", store, grid),
        lambda: lmplz(corpus, arpa, 3).seconds + query(corpus, arpa).seconds,
    )
    yield "Experiment of 3 orders by 5 methods", compared, "One KenLM run", kenlm
    yield "Experiment with 5 folds", crossed, "One ingest", ingest


def analytics(corpus: Path, store: Path) -> Rows:
    from nltk import BigramAssocMeasures, BigramCollocationFinder
    from sklearn.feature_extraction.text import CountVectorizer

    fresh_ingest(store, corpus / "raw")
    with lmstore.open(store) as opened:
        sentences = [tokens for (tokens,) in opened.sql("select tokens from sentences").fetchall()]
        theirs = seconds_of(
            lambda: BigramCollocationFinder.from_documents(sentences).nbest(
                BigramAssocMeasures.likelihood_ratio, 20
            )
        )
        sentences.clear()
        yield (
            "`lmstore collocations`",
            *medians(ROUNDS, command("collocations", store)),
            "NLTK",
            theirs,
        )
        documents = [path.read_text("utf-8") for path in (corpus / "raw").rglob("*.txt")]
        ours, theirs = medians(
            ROUNDS,
            lambda: seconds_of(opened.bag_of_words),
            lambda: seconds_of(lambda: CountVectorizer().fit_transform(documents)),
        )
        yield "`store.bag_of_words`", ours, "scikit-learn's CountVectorizer", theirs


def small(corpus: Path, store: Path) -> Rows:
    from nltk.lm import MLE
    from nltk.lm.preprocessing import padded_everygram_pipeline

    for name, count in (("train.txt", 36_000), ("test.txt", 4_000)):
        with (corpus / name).open(encoding="utf-8") as file:
            store.with_name(name).write_text("".join(islice(file, count)), "utf-8")
    sentences = [line.split() for line in lines_of(store.with_name("train.txt"))]
    ours, theirs = medians(
        5,
        lambda: (
            fresh_ingest(store, *pretokenized(store.parent)).seconds + command("evaluate", store)()
        ),
        lambda: seconds_of(lambda: MLE(3).fit(*padded_everygram_pipeline(3, sentences))),
    )
    yield (
        f"Text to perplexity, {sum(map(len, sentences)):,} training tokens",
        ours,
        "`nltk.lm`, counting alone",
        theirs,
    )
    yield "`lmstore --help`", *medians(5, command("--help")), "", ""


def main() -> None:
    parts = {
        part.__name__: part
        for part in (text, incremental, sources, arpa, spelling, experiments, analytics, small)
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("corpus", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    given = parser.parse_args()

    def rows() -> Rows:
        for name in given.parts:
            with tempfile.TemporaryDirectory() as folder:
                yield from parts[name](given.corpus, Path(folder, "store.duckdb"))

    print_table(["lmstore", "Seconds", "Beside", "Seconds"], rows())


if __name__ == "__main__":
    main()
