"""A store that the released lmstore wrote, and one whose views are out of date."""

import json
import shutil

import duckdb
import pytest
from pytest import approx
from support import ROOT, changes, query, rows, texts, write

import lmstore

FIGURES = ("evaluation", "probabilities", "mle", "zipf", "corpus_stats")


@pytest.fixture
def released(tmp_path):
    shutil.unpack_archive(ROOT / "tests/data/format_2.tar.xz", tmp_path)
    return tmp_path / "store.duckdb"


def plainly(store, sql):
    with duckdb.connect() as client:
        client.execute(f"attach '{store}' as store (read_only); use store")
        return client.sql(sql).fetchall()


def is_whole(store):
    assert query(store, "select twice(count(*)), (from batches) from common, mine.tags") == [
        (8, "my own")
    ]
    assert {row["matches"] for row in lmstore.reproduce(store, 1)} == {True}
    with lmstore.open(store) as opened:
        return opened.check() == []


def test_reading_gives_the_released_answers_and_changes_nothing(released):
    before = released.read_bytes()
    with lmstore.open(released) as store:
        for view, expected in json.loads(released.with_name("answers.json").read_text()).items():
            found = json.dumps(store.sql(f"from {view} order by all").fetchall(), default=str)
            assert json.loads(found) == [
                approx(row, nan_ok=True) if view in FIGURES else row for row in expected
            ]
        assert store.sql("select count(*) from document_scores").fetchall()[0][0] > 0
        assert store.model().score("w0 w1")["oov"].to_pylist() == [0]
    assert is_whole(released)
    assert released.read_bytes() == before


def test_an_ingest_migrates_and_the_run_outlives_an_edit(released):
    folder = released.with_name("in")
    write(folder / "a.txt", "all new words here")
    write(folder / "held/later.txt", "held out as well")
    write(folder / "c.jsonl", '{"text": "w0", "year": 2021}')
    assert changes(released, folder) == {"added": 2, "replaced": 1, "unchanged": 2}
    assert plainly(released, "select value from settings where name = 'format_version'") == [("3",)]
    assert plainly(released, "select split from sentences where text like 'held out%'") == [
        ("test",)
    ]
    assert plainly(released, "select max(metadata ->> 'Year') from documents") == [("2021",)]
    assert is_whole(released)
    assert not lmstore.upgrade(released)


@pytest.mark.parametrize("write_by", ["upgrade", "ingest"])
def test_migration_takes_leaked_sentences_out_of_train(released, write_by):
    leaked = (
        "from sentences where split = 'train' "
        "and text in (select text from sentences where split = 'test')"
    )
    count, stored = len(plainly(released, leaked)), len(texts(released))
    assert count > 0
    rows(write_by, released, *[released.with_name("in")] * (write_by == "ingest"))
    assert plainly(released, leaked) == []
    assert plainly(released, "select count(*) from withheld") == [(count,)]
    assert len(texts(released)) == stored - count
    assert is_whole(released)


def test_a_run_can_be_recorded_in_a_released_store(released):
    run = lmstore.experiment(released, {"bootstrap": 100})
    lmstore.remove(released, runs=1)
    assert {row["matches"] for row in lmstore.reproduce(released, run.run_id)} == {True}


def test_stale_definitions_are_read_past_and_then_replaced(store, folder):
    with duckdb.connect(store) as connection:
        connection.execute(
            "create or replace view long_tail as select 1 as stale; "
            "update lm_settings set value = 'other' where name = 'lm_definitions_hash'"
        )
    tokens = "select tokens from long_tail where split = 'all'"
    assert query(store, tokens) == [(6,)]
    assert [rows("upgrade", store)[0]["upgraded"] for _ in range(2)] == [True, False]
    assert plainly(store, tokens) == [(6,)]
