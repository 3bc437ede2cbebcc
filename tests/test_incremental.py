"""Ingesting again: changes, removals and repeated documents."""

import os
import shutil

import pytest
from support import changes, query, rows, run, texts, write

import lmstore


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


def test_a_store_moved_beside_other_files_keeps_its_own(store, folder, tmp_path):
    other = write(tmp_path / "other/in/a.txt", "Unrelated.")
    store = store.rename(tmp_path / "other/store.duckdb")
    assert changes(store, other.parent, sync=True) == {"added": 1}
    assert texts(store) == ["Alpha one .", "Beta two .", "Unrelated ."]
    assert changes(store, [folder, other]) == {"unchanged": 3}
    assert query(store, "select source from sources")[::2] == [
        (str(folder / "a.txt"),),
        ("in/a.txt",),
    ]


def test_a_copied_project_knows_its_own_sources(store, folder, tmp_path_factory):
    copy = shutil.copytree(store.parent, tmp_path_factory.mktemp("copy") / "project")
    write(copy / "in/a.txt", "Alpha edited.")
    assert changes(copy / store.name, copy / "in") == {"replaced": 1, "unchanged": 1}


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


def test_a_store_can_be_emptied_and_filled_again(store, folder):
    assert lmstore.remove(store, [folder]).removed == 2
    assert query(store, "select sum(tokens) from corpus_stats") == [(0,)]
    assert query(store, "from evaluation") == []
    lmstore.ingest(store, folder)
    assert rows("check", store)[0]["status"] == "ok"


def test_the_same_pathless_text_is_stored_once(store):
    text = lmstore.Input(texts=["A b."])
    assert changes(store, [text, text]) == {"added": 1}
    with pytest.raises(lmstore.LmstoreError, match="both train and test"):
        lmstore.ingest(store, train=text, test=text)


def test_text_that_cannot_be_cut_must_fit_the_budget(store, tmp_path):
    with pytest.raises(lmstore.SourcesRejected, match="raise --memory"):
        lmstore.ingest(store, write(tmp_path / "a.txt", "a " * 6_000_000), memory="500MB")


def test_a_rotated_file_keeps_its_format(store, tmp_path):
    path = write(tmp_path / "in/log.jsonl", '{"text": "One."}')
    lmstore.ingest(store, path.parent)
    path.rename(path.with_name("log.jsonl.1"))
    for _ in range(2):
        assert changes(store, path.parent) == {"unchanged": 1}
    assert texts(store) == ["One ."]
