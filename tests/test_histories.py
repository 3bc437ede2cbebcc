"""Random histories of a folder that is ingested again and again."""

import gzip
import os
import shutil
import tempfile
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule
from pytest import approx
from support import counts, query, write

import lmstore

# Large enough beside the other files that small changes are patched, and not recounted.
BASE = " / ".join(f"w{i % 7} w{i % 11} a b w{i % 3} c" for i in range(200))
NAMES = st.sampled_from(["a.txt", "b.txt", "c.txt", "sub/a.txt"])
CONTENT = st.lists(st.text("abcd", min_size=1, max_size=4).map(" ".join), max_size=3).map(
    " / ".join
)
HELD = st.lists(st.integers(0, 9), min_size=1, max_size=3).map(
    lambda numbers: " / ".join(f"w{n % 7} w{n} a b w{n % 3} {'cd'[n % 2]}" for n in numbers)
)


class History(RuleBasedStateMachine):
    def begin(self, **options):
        self.root = Path(tempfile.mkdtemp())
        self.folder, self.store = self.root / "in", self.root / "grown.duckdb"
        self.options = {"pretokenized": True, "ratios": (50, 25, 25), **options}
        write(self.folder / "base.txt", BASE)

    def ingest(self, **options):
        lmstore.ingest(self.store, self.folder, sync=True, **self.options, **options)

    def teardown(self):
        if hasattr(self, "root"):
            self.finish()
            with lmstore.open(self.store) as opened:
                assert opened.check() == []
            shutil.rmtree(self.root)


class Folder(History):
    @initialize(
        dedupe=st.booleans(),
        split_by=st.sampled_from(["sentence", "document"]),
        order=st.sampled_from([1, 3, 4]),
    )
    def start(self, **options):
        self.begin(**options)
        self.ingest()

    @rule(name=NAMES, content=CONTENT, then_sync=st.booleans())
    def add_or_edit(self, name, content, then_sync):
        write(self.folder / name, content)
        if then_sync:
            self.ingest()

    @rule(old=NAMES, new=NAMES, move=st.sampled_from([os.replace, shutil.copy]))
    def rename_or_copy(self, old, new, move):
        if old != new and (self.folder / old).exists():
            (self.folder / new).parent.mkdir(exist_ok=True)
            move(self.folder / old, self.folder / new)

    @rule(name=NAMES)
    def delete(self, name):
        (self.folder / name).unlink(missing_ok=True)

    @rule()
    def sync(self):
        self.ingest()

    def finish(self):
        self.ingest()
        fresh = self.root / "fresh.duckdb"
        lmstore.ingest(fresh, self.folder, **self.options)
        assert counts(self.store) == counts(fresh)
        names = "select source, content_hash from sources order by all"
        assert query(self.store, names) == query(fresh, names)
        metrics = (
            "select perplexity from evaluation where smoothing = 'kneser_ney' order by split, n"
        )
        assert query(self.store, metrics) == [
            approx(row, rel=1e-9) for row in query(fresh, metrics)
        ]


class HeldOutText(History):
    """Every step ends in an ingest, and in a look for held-out sentences in train."""

    @initialize(dedupe=st.booleans(), content=HELD)
    def start(self, dedupe, content):
        self.begin(dedupe=dedupe)
        self.held, self.runs = write(self.folder / "test.txt", content), 0
        self.ingest(test=self.held)
        self.record_a_run()

    def ingest(self, **options):
        super().ingest(**options)
        train, test = (
            {
                text
                for (text,) in query(
                    self.store, f"select text from sentences where split = '{split}'"
                )
            }
            for split in ("train", "test")
        )
        assert test >= set(self.held.read_text().splitlines())
        assert not {text for text in train & test if len(text.split()) >= 5}

    @rule(name=NAMES, how=st.sampled_from(["copy", "concatenate", "compress"]))
    def spread(self, name, how):
        target, content = self.folder / name, self.held.read_bytes()
        target.parent.mkdir(exist_ok=True)
        if how == "compress":
            target, content = target.with_suffix(".txt.gz"), gzip.compress(content)
        with target.open("ab" if how == "concatenate" else "wb") as file:
            file.write(content)
        self.ingest()

    @rule(place=st.sampled_from(["in/test.txt", "in/moved.txt", "outside.txt"]))
    def move(self, place):
        self.held = self.held.rename(self.root / place)
        self.ingest()

    @precondition(lambda self: self.held.parent == self.folder)
    @rule(content=HELD)
    def edit_held_out(self, content):
        write(self.held, content)
        self.ingest()

    @rule(name=NAMES, content=st.none() | HELD | CONTENT)
    def edit_or_delete_another(self, name, content):
        if content is None:
            (self.folder / name).unlink(missing_ok=True)
        else:
            write(self.folder / name, content)
        self.ingest()

    @precondition(lambda self: self.runs < 2)
    @rule()
    def record_a_run(self):
        self.runs = lmstore.experiment(self.store, {"orders": [2], "bootstrap": 100}).run_id

    def finish(self):
        for run_id in range(1, self.runs + 1):
            assert {row["matches"] for row in lmstore.reproduce(self.store, run_id)} == {True}


TestAnyHistoryEndsAsAFreshBuild = Folder.TestCase
TestAnyHistoryEndsAsAFreshBuild.settings = settings(max_examples=15, stateful_step_count=14)
TestHeldOutTextStaysOutOfTrain = HeldOutText.TestCase
TestHeldOutTextStaysOutOfTrain.settings = settings(max_examples=10, stateful_step_count=10)
