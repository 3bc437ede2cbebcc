"""Odd paths, backups, and systems that lack a call."""

import errno
import fcntl
import os

import duckdb
import pytest
from support import changes, counts, rows, run, texts, write

import lmstore


@pytest.mark.parametrize(
    "name", ["what?.duckdb", "why?/s.duckdb", os.fsdecode(b"caf\xe9/\xff.duckdb")]
)
def test_a_store_may_have_any_path(tmp_path, name):
    store = tmp_path / name
    for number in range(2):
        source = write(store.parent / f"in/{number}.txt", f"Text {number} for you.")
        assert changes(store, source) == {"added": 1}
    lmstore.remove(store, source)
    assert texts(store) == ["Text 0 for you ."]
    assert rows("stats", store)[-1]["tokens"] == 5
    assert sorted(os.listdir(store.parent)) == sorted([f".{store.name}.lock", "in", store.name])


@pytest.mark.parametrize(
    "statements",
    [
        "attach '{new}' as new; copy from database old to new",
        "use old; export database '{folder}'; attach '{new}' as new; use new; "
        "import database '{folder}'",
        "use old; export database '{folder}' (format parquet); attach '{new}' as new; use new; "
        "import database '{folder}'",
    ],
    ids=["compacted", "csv", "parquet"],
)
def test_a_backup_is_a_store(store, folder, tmp_path, statements):
    lmstore.ingest(store, test=lmstore.Input(texts=['A "quoted", NULL one.']))
    lmstore.experiment(store, {"bootstrap": 100})
    copy = tmp_path / "copy.duckdb"
    with duckdb.connect() as client:
        client.execute(f"attach '{store}' as old (read_only)")
        for statement in statements.format(new=copy, folder=tmp_path / "backup").split(";"):
            client.execute(statement)
    write(folder / "a.txt", "Alpha edited.")
    for each in (store, copy):
        assert changes(each, folder) == {"replaced": 1, "unchanged": 1}
    assert counts(copy) == counts(store)
    run("reproduce", copy, 1)
    lmstore.remove(copy, folder / "b.txt")
    assert rows("check", copy)[0]["status"] == "ok"


def test_an_ingest_needs_no_call_that_some_systems_refuse(store, folder, monkeypatch):
    real_flock = fcntl.flock

    def flock_as_on_nfs(file, operation):
        if fcntl.fcntl(file, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY:
            raise OSError(errno.EBADF, "Bad file descriptor")
        real_flock(file, operation)

    def chown_as_in_a_rootless_container(*_):
        raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(fcntl, "flock", flock_as_on_nfs)
    monkeypatch.setattr(os, "chown", chown_as_in_a_rootless_container)
    monkeypatch.delattr(os, "copy_file_range", raising=False)
    assert changes(store, texts=["More."]) == {"added": 1}
