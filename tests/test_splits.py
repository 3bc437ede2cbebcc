"""Hashed and named splits, and held-out text that must never reach train."""

import contextlib
import gzip
import shutil

import pytest
from support import changes, counts, query, rows, run, texts, write

import lmstore


def splits(store):
    return dict(query(store, "select text, split from sentences"))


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
PLAIN = {"pretokenized": True, "ratios": (1, 0, 0)}


@pytest.fixture
def held(store, tmp_path):
    """A stored test file, in a folder with other text."""
    held = write(tmp_path / "in/t.txt", " / ".join([*HELD, "a short one"]))
    write(tmp_path / "in/body.txt", "body")
    lmstore.ingest(store, held.parent, test=held, **PLAIN)
    return held


def in_split(store, split):
    return sorted(
        text for (text,) in query(store, f"select text from sentences where split = '{split}'")
    )


@pytest.mark.parametrize("name", ["t.txt.gz", "copy.txt", "longer.txt", "body.txt"])
def test_copies_of_held_out_sentences_are_withheld(store, held, name):
    content = (
        held.read_bytes() if name in ("t.txt.gz", "copy.txt") else b"body\n" + held.read_bytes()
    )
    held.with_name(name).write_bytes(gzip.compress(content) if name.endswith("gz") else content)
    assert "60 sentence(s) were withheld" in run("ingest", store, held.parent).stderr
    assert set(in_split(store, "train")) == {"body", "a short one"}
    assert query(store, "select text, held_out_source from withheld") == [
        (text, "in/t.txt") for text in HELD
    ]
    totals = "select sentences, tokens from corpus_stats where split = 'all'"
    assert query(store, totals) == query(store, "select sum(sentences), sum(tokens) from documents")
    assert rows("check", store)[0]["status"] == "ok"


def test_withholding_is_the_same_whichever_came_first_and_ends_with_the_file(tmp_path):
    body = write(tmp_path / "body.txt", " / ".join(OTHER + HELD[:3]))
    test = write(tmp_path / "test.txt", " / ".join(HELD[:5]))
    first, second, alone = (tmp_path / f"{name}.duckdb" for name in ("first", "second", "alone"))
    for store in (first, alone):
        lmstore.ingest(store, body, **PLAIN)
    assert "3 sentence(s) were withheld" in lmstore.ingest(first, dev=test).notes[0]
    lmstore.ingest(second, dev=test, **PLAIN)
    lmstore.ingest(second, body)
    assert in_split(first, "train") == sorted(OTHER)
    assert counts(first) == counts(second)
    lmstore.remove(first, test)
    assert counts(first) == counts(alone)


def test_text_named_for_train_is_taken_as_it_is(store, held):
    train = write(held.with_name("train.txt"), " / ".join(HELD[:7] * 2))
    assert "holds 7 of the held-out" in lmstore.ingest(store, train=train).notes[0]
    assert (len(in_split(store, "train")), query(store, "from withheld")) == (15, [])


def test_sync_never_removes_a_held_out_file(store, held, tmp_path):
    away = held.rename(tmp_path / "away.txt")
    summary = lmstore.ingest(store, held.parent, sync=True)
    assert (summary.removed, "in/t.txt is gone" in summary.notes[0]) == (0, True)
    away.rename(held.with_name("back.txt"))
    assert changes(store, held.parent, sync=True) == {"unchanged": 2}
    assert (in_split(store, "train"), len(in_split(store, "test"))) == (["body"], 61)


@pytest.mark.parametrize(
    "moved", ["file", "folder", "edited folder", "link", "store", "both", "copy of both"]
)
def test_a_named_folder_holds_whatever_lies_in_it(tmp_path, moved):
    root = tmp_path / "project"
    store, folder, held = root / "s.duckdb", root / "in", root / "in/held"
    write(held / "a.txt", "first")
    write(folder / "body.txt", "body")
    stored = write(folder / "b.txt", "second")
    if moved == "link":
        held.symlink_to(held.rename(root / "v1"))
    lmstore.ingest(store, folder, test=held, **PLAIN)
    if moved.endswith("folder"):
        held = held.rename(folder / "renamed")
        if moved == "edited folder":
            (held / "a.txt").write_text(" first")
    elif moved == "link":
        held.unlink()
        held.symlink_to(shutil.copytree(root / "v1", root / "v2"))
    elif moved == "store":
        store = store.rename(tmp_path / "s.duckdb")
    elif moved != "file":
        root = (shutil.move if moved == "both" else shutil.copytree)(root, tmp_path / "elsewhere")
        store, folder, held, stored = (
            root / name for name in ("s.duckdb", "in", "in/held", "in/b.txt")
        )
    stored.rename(held / "b.txt")
    for name in ("third", "fourth"):
        write(held / f"sub/{name}.txt", name)
        lmstore.ingest(store, folder, sync=True)
    assert set(in_split(store, "test")) == {"first", "second", "third", "fourth"}
    assert in_split(store, "train") == ["body"]


def test_a_pattern_divides_a_named_folder(store, tmp_path):
    inputs = [
        lmstore.Input(tmp_path / "in", glob="*.txt"),
        lmstore.Input(tmp_path / "in", glob="*.test", split="test"),
    ]
    for name, given in [("a", inputs), ("b", tmp_path / "in")]:
        for ending in ("txt", "test"):
            write(tmp_path / f"in/{name}.{ending}", f"{name} {ending}")
        lmstore.ingest(store, given, **PLAIN)
    assert in_split(store, "train") == ["a txt", "b txt"]


def test_a_dissolved_named_folder_does_not_name_its_parent(store, tmp_path):
    held = write(tmp_path / "in/held/a.txt", "first")
    write(tmp_path / "in/body.txt", "body")
    lmstore.ingest(store, tmp_path / "in", test=held.parent, **PLAIN)
    held.rename(tmp_path / "in/a.txt")
    held.parent.rmdir()
    write(tmp_path / "in/new.txt", "new")
    lmstore.ingest(store, tmp_path / "in")
    assert (in_split(store, "train"), in_split(store, "test")) == (["body", "new"], ["first"])
