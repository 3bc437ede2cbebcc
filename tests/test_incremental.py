"""Ingesting again: changes, splits and repeated documents."""

import contextlib
import gzip
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule
from pytest import approx
from support import counts, query, rows, run, texts, write

import lmstore

# Large enough beside the other files that small changes are patched, and not recounted.
BASE = " / ".join(f"w{i % 7} w{i % 11} a b w{i % 3} c" for i in range(120))
NAMES = st.sampled_from(["a.txt", "b.txt", "c.txt", "sub/a.txt"])
CONTENT = st.lists(st.text("abcd", min_size=1, max_size=4).map(" ".join), max_size=3).map(
    " / ".join
)


class Folder(RuleBasedStateMachine):
    @initialize(
        dedupe=st.booleans(),
        split_by=st.sampled_from(["sentence", "document"]),
        order=st.sampled_from([1, 3, 4]),
    )
    def start(self, dedupe, split_by, order):
        self.root = Path(tempfile.mkdtemp())
        self.folder = self.root / "in"
        self.options = {
            "pretokenized": True,
            "ratios": (50, 25, 25),
            "dedupe": dedupe,
            "split_by": split_by,
            "order": order,
        }
        write(self.folder / "base.txt", BASE)
        lmstore.ingest(self.root / "grown.duckdb", self.folder, **self.options)

    @rule(name=NAMES, content=CONTENT, then_sync=st.booleans())
    def add_or_edit(self, name, content, then_sync):
        write(self.folder / name, content)
        if then_sync:
            self.sync()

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
        lmstore.ingest(self.root / "grown.duckdb", self.folder, sync=True, **self.options)

    def teardown(self):
        if not hasattr(self, "root"):
            return
        self.sync()
        grown, fresh = self.root / "grown.duckdb", self.root / "fresh.duckdb"
        lmstore.ingest(fresh, self.folder, **self.options)
        assert counts(grown) == counts(fresh)
        names = "select source, content_hash from sources order by all"
        assert query(grown, names) == query(fresh, names)
        metrics = (
            "select perplexity from evaluation where smoothing = 'kneser_ney' and split = "
            "'test' order by n"
        )
        assert query(grown, metrics) == [approx(row, rel=1e-9) for row in query(fresh, metrics)]
        with lmstore.open(grown) as opened:
            assert opened.check() == []
        shutil.rmtree(self.root)


TestAnyHistoryEndsAsAFreshBuild = Folder.TestCase
TestAnyHistoryEndsAsAFreshBuild.settings = settings(max_examples=25, stateful_step_count=14)


@pytest.fixture
def folder(tmp_path, store):
    write(tmp_path / "in/a.txt", "Alpha one.")
    write(tmp_path / "in/b.txt", "Beta two.")
    lmstore.ingest(store, tmp_path / "in")
    return tmp_path / "in"


def changes(*arguments, **options):
    return {
        name: count for name, count in lmstore.ingest(*arguments, **options).row().items() if count
    }


def splits(store):
    return dict(query(store, "select text, split from sentences"))


def test_an_unchanged_source_is_skipped_however_it_is_spelled(store, folder, monkeypatch):
    before = store.stat()
    (folder.parent / "link").symlink_to(folder)
    (folder.parent / "a-link.txt").symlink_to(folder / "a.txt")
    os.utime(folder / "b.txt")
    monkeypatch.chdir(folder)
    assert changes(store, [".", "../in/a.txt", "../link", "../a-link.txt"]) == {"unchanged": 2}
    assert changes(store, "../a-link.txt") == {"unchanged": 1}
    assert (store.stat().st_ino, store.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)


@pytest.mark.parametrize("with_text", [True, False])
def test_a_moved_store_knows_its_sources(store, folder, tmp_path, with_text):
    (tmp_path / "moved").mkdir()
    store = store.rename(tmp_path / "moved/store.duckdb")
    folder = folder.rename(tmp_path / "moved/in") if with_text else folder
    write(folder / "a.txt", "Alpha edited.")
    assert changes(store, folder) == {"replaced": 1, "unchanged": 1}
    (folder / "b.txt").unlink()
    assert changes(store, folder, sync=True) == {"unchanged": 1, "removed": 1}
    assert texts(store) == ["Alpha edited ."]


def test_an_edit_that_keeps_size_and_time_is_seen(store, folder):
    before = (folder / "a.txt").stat()
    write(folder / "a.txt", "Alpha ONE.")
    os.utime(folder / "a.txt", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert changes(store, folder) == {"replaced": 1, "unchanged": 1}
    assert query(store, "from lm_words where word = 'one'") == []


def test_append_keeps_both_versions(store, folder):
    write(folder / "a.txt", "Alpha again.")
    assert changes(store, folder, append=True) == {"added": 1, "unchanged": 1}
    assert changes(store, folder, append=True, sync=True) == {"unchanged": 2}
    assert texts(store) == ["Alpha one .", "Beta two .", "Alpha again ."]


def test_renames_copies_and_dedupe(store, folder):
    (folder / "a.txt").rename(folder / "c.txt")
    assert changes(store, folder) == {"unchanged": 2}
    shutil.copy(folder / "c.txt", folder / "d.txt")
    assert "identical" in lmstore.ingest(store, folder).notes[0]
    assert texts(store).count("Alpha one .") == 2
    lmstore.ingest(store, folder, dedupe=True)
    assert texts(store).count("Alpha one .") == 1
    lmstore.remove(store, [folder / "c.txt"])
    assert query(store, "select source from documents order by all") == [
        ("in/b.txt",),
        ("in/d.txt",),
    ]


def test_text_without_a_path_is_known_by_its_content(store):
    for text, added in (("One.", 1), ("Two.", 1), ("One.", 0)):
        assert rows("ingest", store, "-", stdin=text)[0]["added"] == added
    assert texts(store) == ["One .", "Two ."]
    run("remove", store, query(store, "select source from documents order by document_id")[0][0])
    assert texts(store) == ["Two ."]


def test_sync_removes_only_what_is_gone_from_the_named_folders(store, folder, tmp_path):
    other = write(tmp_path / "in2/x.txt", "Other.")
    lmstore.ingest(store, [other, write(folder / "c.md", "Filtered.")], texts=["Pathless."])
    other.unlink()
    (folder / "a.txt").unlink()
    assert changes(store, folder) == {"unchanged": 2}
    assert changes(store, folder, sync=True, glob="*.txt") == {"unchanged": 1, "removed": 1}
    for missing_or_empty in ("in2", "nowhere"):
        run("ingest", store, tmp_path / missing_or_empty, "--sync", code=1)
    assert sorted(texts(store)) == ["Beta two .", "Filtered .", "Other .", "Pathless ."]


def test_one_bad_file_stops_no_other(store, folder):
    (folder / "a.txt").write_bytes(b"th\xe9")
    (folder / "dangling.txt").symlink_to(folder / "nothing")
    write(folder / "c.txt", "Gamma.")
    for added in (1, 0):
        assert rows("ingest", store, folder, "--sync", code=1) == [
            {"added": added, "replaced": 0, "unchanged": 2 - added, "removed": 0, "rejected": 2}
        ]
    assert texts(store) == ["Alpha one .", "Beta two .", "Gamma ."]
    assert query(store, "select source from rejections") == [("in/a.txt",), ("in/dangling.txt",)]
    write(folder / "b-utf8.txt", "Café.")
    lmstore.ingest(store, folder / "b-utf8.txt")
    (folder / "dangling.txt").unlink()
    assert changes(store, folder, encoding="latin-1") == {"replaced": 1, "unchanged": 3}
    assert changes(store, folder) == {"unchanged": 4}
    assert texts(store)[-2:] == ["Café .", "thé"]
    assert query(store, "from rejections") == []
    assert query(store, "select added, replaced, rejected from ingestions") == [
        (2, 0, 0),
        (1, 0, 2),
        (1, 0, 0),
        (0, 1, 0),
    ]


def test_another_text_field_rereads_the_file(store, tmp_path):
    path = write(tmp_path / "a.csv", "text,title / Body.,Head.")
    lmstore.ingest(store, path)
    assert changes(store, path, text_field="title") == {"replaced": 1}
    assert changes(store, path) == {"unchanged": 1}
    assert texts(store) == ["Head ."]


def test_hashed_splits_never_change(store):
    lmstore.ingest(store, texts=[f"sentence {number}" for number in range(5000)] + ["sentence 7"])
    assigned = query(store, "select split from sentences order by document_id")
    assert assigned[7] == assigned[-1]
    # These are part of the store format.
    assert query(store, "select sentences from corpus_stats") == [(4043,), (464,), (494,), (5001,)]
    assert [number for number in range(40) if assigned[number] == ("test",)] == [1, 8, 9, 25, 27]


def test_split_by_document_keeps_documents_whole(store):
    lmstore.ingest(
        store,
        texts=[f"One {number}. Two {number}. Three." for number in range(100)],
        split_by="document",
    )
    assert query(
        store, "select count(distinct (document_id, split)), count(distinct split) from sentences"
    ) == [(100, 3)]


def test_a_named_split_holds_through_edits_and_renames(store, folder):
    assert changes(store, folder, test=folder / "a.txt") == {"replaced": 1, "unchanged": 1}
    write(folder / "a.txt", "Alpha edited.")
    lmstore.ingest(store, folder)
    (folder / "a.txt").rename(folder / "old.txt")
    write(folder / "a.txt", "Alpha anew.")
    lmstore.ingest(store, folder, sync=True)
    assert [text for text, split in sorted(splits(store).items()) if split == "test"] == [
        "Alpha anew .",
        "Alpha edited .",
    ]
    assert (
        "both" in run("ingest", store, "--dev", folder, "--test", folder / "a.txt", code=2).stderr
    )


def test_a_rejected_held_out_file_does_not_leak_once_mended(store, folder):
    (folder / "held.txt").write_bytes(b"\xff")
    run("ingest", store, "--test", folder / "held.txt", code=1)
    write(folder / "held.txt", "Held out.")
    lmstore.ingest(store, folder)
    assert splits(store)["Held out ."] == "test"


def test_a_named_split_takes_no_hashed_text_in_either_order(tmp_path):
    body, held = (
        write(tmp_path / "body.txt", " ".join(f"Line {i}." for i in range(200))),
        write(tmp_path / "held.txt", "Held out."),
    )
    first, second, alone = (tmp_path / f"{name}.duckdb" for name in ("first", "second", "alone"))
    for store in (first, alone):
        lmstore.ingest(store, body)
    assert "goes to train" in lmstore.ingest(first, test=held).notes[0]
    lmstore.ingest(second, test=held)
    lmstore.ingest(second, body)
    assert counts(first) == counts(second)
    assert query(first, "select text from sentences where split = 'test'") == [("Held out .",)]
    lmstore.remove(first, [held])
    assert counts(first) == counts(alone)


def test_a_store_can_be_emptied_and_filled_again(store, folder):
    assert lmstore.remove(store, [folder]).removed == 2
    assert query(store, "select sum(tokens) from corpus_stats") == [(0,)]
    assert query(store, "from evaluation") == []
    lmstore.ingest(store, folder)
    assert rows("check", store)[0]["status"] == "ok"


@pytest.mark.parametrize(
    "change",
    ["compress", "rename and add to", "join the folder", "mend and rename", "link after a move"],
)
def test_held_out_text_never_leaks(tmp_path, change):
    root = tmp_path / "project"
    held = write(root / "in/held/a.txt", "Held out.")
    write(root / "in/body.txt", "Body.")
    named = held.parent if change == "join the folder" else held
    if change == "mend and rename":
        held.write_bytes(b"Held out \xe9.")
    with contextlib.suppress(lmstore.SourcesRejected):
        lmstore.ingest(root / "s.duckdb", root / "in", test=named, ratios=(1, 0, 0))
    again, options = "in", {}
    if change == "compress":
        held.with_name("a.txt.gz").write_bytes(gzip.compress(held.read_bytes()))
        held.unlink()
    elif change == "rename and add to":
        with held.rename(held.with_name("b.txt")).open("a") as file:
            file.write("More.")
    elif change == "join the folder":
        write(held.with_name("new.txt"), "Held too.")
    elif change == "mend and rename":
        held.rename(held.with_name("b.txt"))
        options = {"encoding": "latin-1"}
    else:
        root, again = root.rename(tmp_path / "moved"), "link.txt"
        (root / again).symlink_to(root / "in/held/a.txt")
    lmstore.ingest(root / "s.duckdb", root / again, **options)
    assert query(root / "s.duckdb", "select text from sentences where split = 'train'") == [
        ("Body .",)
    ]
    assert sum(text.startswith("Held out") for text in texts(root / "s.duckdb")) == 1


HELD = [f"held {number} out of the model" for number in range(60)]
OTHER = [f"other {number} text for the model" for number in range(200)]


@pytest.fixture
def lost(store, tmp_path):
    """A folder whose test file has been stored, and is gone."""
    held = write(tmp_path / "in/a.txt", " / ".join(HELD))
    write(tmp_path / "in/body.txt", "body")
    lmstore.ingest(store, held.parent, test=held, pretokenized=True, ratios=(1, 0, 0))
    held.unlink()
    return held.parent


def in_split(store, split):
    return sorted(
        text for (text,) in query(store, f"select text from sentences where split = '{split}'")
    )


@pytest.mark.parametrize("option", ["sync", "append", "dedupe"])
def test_a_held_out_file_is_followed_through_a_rename_and_an_edit(store, lost, option):
    edited = [*OTHER[:10], *HELD[:4:-1]]
    write(lost / "b.txt", " / ".join(edited))
    write(lost / "short.txt", HELD[0])
    summary = lmstore.ingest(store, lost, **{option: True})
    assert (summary.added + summary.replaced, summary.removed, summary.notes) == (2, 0, [])
    assert in_split(store, "train") == ["body", HELD[0]]
    assert in_split(store, "test") == sorted(edited + HELD * (option == "append"))
    assert lmstore.ingest(store, lost, sync=True).row()["unchanged"] == 3


@pytest.mark.parametrize(
    "files", [[HELD[:35], HELD[35:]], [OTHER + HELD]], ids=["divided", "merged"]
)
def test_text_of_a_lost_held_out_file_waits_for_its_split(store, lost, files):
    paths = [write(lost / f"{n}.txt", " / ".join(lines)) for n, lines in enumerate(files)]
    for _ in range(2):
        with pytest.raises(lmstore.SourcesRejected, match=r"held-out file in/a\.txt.*--test"):
            lmstore.ingest(store, lost, sync=True)
        assert (in_split(store, "train"), in_split(store, "test")) == (["body"], sorted(HELD))
    lmstore.ingest(store, lost, test=paths, sync=True)
    assert in_split(store, "test") == sorted(line for lines in files for line in lines)


@pytest.mark.parametrize(
    ("files", "outcome"),
    [
        ({"train/b.txt": HELD[1:]}, "followed"),
        ({"b.txt": HELD[1:], "a.txt": ["new test"]}, "followed"),
        ({"b.txt": HELD[1:], "z.jsonl": []}, "followed"),
        ({"body.txt": HELD[1:]}, "rejected"),
        ({"a.txt": HELD[:35], "b.txt": HELD[35:]}, "rejected"),
        ({f"{n}.txt": [line] for n, line in enumerate(HELD)}, "rejected"),
        ({"b.txt": [*HELD[1:], "\0"]}, "rejected"),
    ],
)
def test_held_out_text_reaches_train_by_no_move(store, lost, files, outcome):
    write(lost / "train/more.txt", "more")
    lmstore.ingest(store, train=lost / "train")
    for name, lines in files.items():
        write(lost / name, " / ".join(lines))
    for _ in range(2):
        done = run("ingest", store, lost, "--sync", code=int(outcome == "rejected"))
        assert in_split(store, "train") == ["body", "more"], done.stderr
        assert set(in_split(store, "test")) >= set(HELD[outcome == "followed" :])


def test_merged_dev_and_test_files_are_rejected(store, lost):
    dev = write(lost / "dev.txt", " / ".join(OTHER[:40]))
    lmstore.ingest(store, dev=dev)
    dev.unlink()
    write(lost / "all.txt", " / ".join(HELD + OTHER[:40]))
    before = query(store, "from sources order by all")
    for _ in range(2):
        assert "held-out file" in run("ingest", store, lost, "--sync", code=1).stderr
        assert query(store, "from sources order by all") == before


def test_the_same_pathless_text_is_stored_once(store):
    text = lmstore.Input(texts=["A b."])
    assert changes(store, [text, text]) == {"added": 1}
    with pytest.raises(lmstore.LmstoreError, match="both train and test"):
        lmstore.ingest(store, train=text, test=text)


def test_a_rotated_file_keeps_its_format(store, tmp_path):
    path = write(tmp_path / "in/log.jsonl", '{"text": "One."}')
    lmstore.ingest(store, path.parent)
    path.rename(path.with_name("log.jsonl.1"))
    for _ in range(2):
        assert changes(store, path.parent) == {"unchanged": 1}
    assert texts(store) == ["One ."]
