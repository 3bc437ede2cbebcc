"""Zip and tar archives."""

import io
import tarfile
import time
import zipfile

import pytest
from support import changes, query, shared, texts, write

import lmstore
from lmstore.sources import archives


def pack(path, members):
    path.parent.mkdir(exist_ok=True)
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, text in members.items():
                archive.writestr(name, text)
        return path
    with tarfile.open(path, {".tar": "w", ".tgz": "w:gz", ".xz": "w:xz"}[path.suffix]) as archive:
        for name, text in members.items():
            (member := tarfile.TarInfo(name)).size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return path


@pytest.mark.parametrize("name", ["corpus.zip", "corpus.tar.gz"])
def test_the_shared_cases(store, name):
    lmstore.ingest(store, shared(f"cases/files/{name}"))
    assert texts(store) == ["The mill opened again ."]


@pytest.mark.parametrize("name", ["c.zip", "c.tar", "c.tgz", "c.tar.xz"])
def test_members_are_sources(store, tmp_path, monkeypatch, name):
    members = {
        "a.txt": "One.",
        "d/b.jsonl": '{"text": "Two."}',
        "__MACOSX/._a.txt": "\0",
        "_SUCCESS": "",
    }
    path = pack(tmp_path / "in" / name, members)
    write(tmp_path / "in/z.txt", "Beside.")
    time.sleep(0.05)
    assert changes(store, path.parent) == {"added": 3}
    assert query(store, "select source from sources")[1] == (f"in/{name}/d/b.jsonl",)
    assert changes(store, path.parent, sync=True) == {"unchanged": 3}
    with monkeypatch.context() as patch:
        patch.delattr(archives.Archive, "_files")
        assert changes(store, path, sync=True) == {"unchanged": 2}
    pack(path, {"a.txt": "Uno.", "c.txt": "Three."})
    time.sleep(0.05)
    assert changes(store, path) == {"added": 1, "replaced": 1}
    assert changes(store, path, sync=True) == {"unchanged": 2, "removed": 1}
    path = path.rename(path.with_name(f"renamed-{name}"))
    assert changes(store, path.parent, sync=True) == {"unchanged": 3}
    path.unlink()
    assert changes(store, path.parent, sync=True) == {"unchanged": 1, "removed": 2}


def test_glob_picks_members_and_names_lead_nowhere(store, tmp_path):
    large = "Long enough. " * 400_000
    path = pack(
        tmp_path / "in/c.tar", {"../../out.txt": "One.", "/abs.txt": large, "notes.md": "No."}
    )
    assert changes(store, path, glob="*.txt") == {"added": 2}
    assert query(store, "select source, sentences from documents") == [
        ("in/c.tar/abs.txt", 400_000),
        ("in/c.tar/out.txt", 1),
    ]
    assert not list(tmp_path.parent.rglob("out.txt"))
    assert changes(store, path) == {"added": 1, "unchanged": 2}


@pytest.mark.parametrize(
    ("name", "damage"), [("c.zip", "cut"), ("c.tgz", "cut"), ("c.tar", "cut"), ("c.tar", "header")]
)
def test_a_damaged_archive_loses_nothing(store, tmp_path, name, damage):
    path = pack(tmp_path / "in" / name, {"a.txt": "One.", "b.txt": "Two."})
    lmstore.ingest(store, path)
    whole = path.read_bytes()
    cut = 1024 if name == "c.tar" else len(whole) - 10
    path.write_bytes(whole[:cut] if damage == "cut" else whole[:1024] + b"x" + whole[1025:])
    for named in (path, path.parent):
        with pytest.raises(lmstore.SourcesRejected, match="not a whole"):
            lmstore.ingest(store, named, sync=True)
    assert texts(store) == ["One .", "Two ."]
    path.write_bytes(whole)
    assert changes(store, path, sync=True) == {"unchanged": 2}
    assert query(store, "from rejections") == []


@pytest.mark.parametrize("name", ["c.zip", "c.tgz"])
def test_limits(store, tmp_path, monkeypatch, name):
    monkeypatch.setattr(archives, "MAX_MEMBERS", 2)
    monkeypatch.setattr(archives, "_ANY_INFLATION_BYTES", 1000)
    for members, limit in [
        (dict.fromkeys("abc", "x"), "2 members"),
        ({"a": "x" * 10**6}, "200 times"),
    ]:
        with pytest.raises(lmstore.SourcesRejected, match=limit):
            lmstore.ingest(store, pack(tmp_path / name, members))
