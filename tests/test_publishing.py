"""The store as a file that others are using."""

import os
import stat
import subprocess
import sys
from contextlib import contextmanager

import crashes
import duckdb
import pytest
from support import query, run, texts, write

import lmstore


@pytest.fixture
def filled(store):
    lmstore.ingest(store, texts=["Old text."])
    return store


@contextmanager
def client(store, sql, read_only=False):
    """Another process, which runs the SQL and holds the store until it is killed."""
    script = (
        f"import duckdb; c = duckdb.connect({str(store)!r}, {read_only}); c.execute({sql!r}); "
        "print(flush=True); input()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        assert process.stdout.readline()
        yield process
        process.kill()


@pytest.mark.parametrize(("changes", "kills"), [("ingests", 6), ("removals", 3), ("migrations", 1)])
def test_kills_leave_the_old_store_or_the_new(tmp_path, changes, kills):
    assert crashes.kill(getattr(crashes, changes), tmp_path, kills).total() == kills


def test_a_full_disk_loses_nothing(tmp_path):
    assert crashes.fill_disk(tmp_path).startswith("error: ")


def test_racing_writers_take_turns(tmp_path):
    assert crashes.race_writers(tmp_path, rounds=2) == 8


def test_readers_keep_their_snapshot(filled):
    with lmstore.open(filled) as earlier, client(filled, "from sentences", read_only=True):
        lmstore.ingest(filled, texts=["New text."])
        assert earlier.sql("select text from sentences").fetchall() == [("Old text .",)]
        assert earlier.model().score("New")["oov"].to_pylist() == [1]
        assert texts(filled) == ["Old text .", "New text ."]


def test_a_writing_client_is_named_and_its_log_is_kept(filled):
    with client(filled, "create table notes as select 'mine' as note") as holder:
        error = run("ingest", filled, "-", "--wait", "0.3", stdin="New text.", code=1).stderr
        assert f"PID {holder.pid}" in error
    assert filled.with_name("store.duckdb.wal").exists()
    lmstore.ingest(filled, texts=["New text."])
    assert not filled.with_name("store.duckdb.wal").exists()
    assert query(filled, "from notes") == [("mine",)]


@pytest.mark.parametrize("new_text", ["Few.", "Many more words. " * 200])
def test_publishing_keeps_links_permissions_and_analysts_objects(store, tmp_path, new_text):
    lmstore.ingest(store, texts=["Old text. " * 100])
    with duckdb.connect(store) as connection:
        connection.execute(
            """
            create schema mine; create table mine.tags (word varchar primary key);
            insert into mine.tags values ('text');
            create view tagged as select w1 from unigrams join mine.tags on w1 = word;
            create macro twice(x) as 2 * x
            """
        )
    store.chmod(0o640)
    (link := tmp_path / "link.duckdb").symlink_to(store)
    lmstore.ingest(link, texts=[new_text])
    assert link.is_symlink()
    assert stat.S_IMODE(store.stat().st_mode) == 0o640
    assert query(store, "select w1, twice(2), (select count(*) from documents) from tagged") == [
        ("text", 4, 2)
    ]


@pytest.mark.parametrize("kind", ["text", "empty", "database"])
def test_a_file_that_is_not_a_store_is_never_overwritten(store, kind):
    if kind == "database":
        duckdb.connect(store).execute("create table settings (a integer)").close()
    else:
        store.write_text("my notes" if kind == "text" else "")
    before = store.read_bytes()
    for command in (["ingest", store, "-"], ["stats", store], ["demo", store]):
        assert "not an lmstore store" in run(*command, stdin="Text.", code=1).stderr
    assert store.read_bytes() == before
    assert os.listdir(store.parent) == [store.name]


def test_a_newer_format_is_refused(filled):
    with duckdb.connect(filled) as connection:
        connection.execute("update lm_settings set value = '99' where name = 'format_version'")
    for command in (["stats", filled], ["ingest", filled, "-"]):
        assert "upgrade lmstore" in run(*command, stdin="Text.", code=1).stderr


def test_check_finds_a_wrong_count(filled):
    with duckdb.connect(filled) as connection:
        connection.execute("update lm_counts_2_more set dev_count = dev_count + 1 where rowid = 0")
    assert "2-gram counts differ" in run("check", filled, code=1).stderr


def test_a_store_is_made_without_a_usable_cache(store, tmp_path):
    run(
        "ingest",
        store,
        "-",
        stdin="Text.",
        env={**os.environ, "XDG_CACHE_HOME": str(write(tmp_path / "a-file", ""))},
    )
    assert texts(store) == ["Text ."]
