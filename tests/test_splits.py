"""Hashed and named splits, and held-out text that must never reach train."""

import contextlib
import gzip

import pytest
from support import changes, counts, query, run, texts, write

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
