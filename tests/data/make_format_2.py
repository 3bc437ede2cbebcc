"""Wrote format_2.tar.xz. Run it with the released lmstore 0.1.0 (commit 6100205) installed.

python make_format_2.py FOLDER
"""

import json
import random
import sys
import tarfile
from pathlib import Path

import duckdb

import lmstore

VIEWS = ("settings", "sources", "documents", "sentences", "ngrams", "evaluation", "probabilities")
MORE_VIEWS = (
    "mle",
    "zipf",
    "corpus_stats",
    "ingestions",
    "rejections",
    "runs",
    "results",
    "common",
)

project, rng = Path(sys.argv[1]), random.Random(0)
store, words = project / "store.duckdb", [f"w{rank}" for rank in range(25)]


def write(name, lines):
    (project / name).parent.mkdir(parents=True, exist_ok=True)
    (project / name).write_text("".join(f"{line}\n" for line in lines))


def sentences(count):
    weights = [1 / (rank + 1) for rank in range(len(words))]
    return [" ".join(rng.choices(words, weights, k=rng.randint(5, 8))) for _ in range(count)]


held = sentences(10)
write("in/held/test.txt", held)
# This release let the copied sentences into train.
write("in/a.txt", sentences(60) + held[:4])
write("in/b.jsonl", [json.dumps({"text": text, "Year": 2020}) for text in sentences(20)])
lmstore.ingest(store, project / "in", test=project / "in/held", pretokenized=True)
lmstore.experiment(store, {"orders": [2, 3], "folds": 2, "bootstrap": 100})
with duckdb.connect(store) as connection:
    connection.execute(
        """
        create schema mine; create table mine.tags (word varchar primary key);
        insert into mine.tags values ('w0'), ('w1');
        create view common as select w1, count from unigrams join mine.tags on w1 = word;
        create view batches as select 'my own' as name;
        create macro twice(x) as 2 * x
        """
    )
    answers = {
        view: connection.sql(f"from {view} order by all").fetchall() for view in VIEWS + MORE_VIEWS
    }
(project / "answers.json").write_text(json.dumps(answers, default=str))
with tarfile.open(Path(__file__).with_name("format_2.tar.xz"), "w:xz") as archive:
    for name in ("in", "store.duckdb", "answers.json"):
        archive.add(project / name, name)
