"""Text that runs keep, and text that `remove` erases."""

import duckdb
import pytest
from support import counts, query, rows, run, texts, write

import lmstore

BODY = " / ".join(f"w{i % 7} w{i % 11} a b w{i % 3}" for i in range(300))
SECRET = b"zanzibarish"


@pytest.fixture
def recorded(store, tmp_path):
    write(tmp_path / "in/body.txt", BODY)
    write(tmp_path / "in/secret.jsonl", '{"text": "a zanzibarish b", "zanzibarish": "zanzibarish"}')
    lmstore.ingest(store, tmp_path / "in", pretokenized=True)
    lmstore.experiment(store, {"bootstrap": 100})
    return tmp_path / "in"


def reproduces(store, run_id=1):
    return {row["matches"] for row in lmstore.reproduce(store, run_id)} == {True}


def test_a_run_keeps_its_text_outside_the_counts_and_views(store, recorded, tmp_path):
    write(recorded / "body.txt", "edited a b")
    (recorded / "secret.jsonl").unlink()
    lmstore.ingest(store, recorded, sync=True)
    lmstore.ingest(tmp_path / "fresh.duckdb", recorded, pretokenized=True)
    assert counts(store) == counts(tmp_path / "fresh.duckdb")
    assert (texts(store), query(store, "select source from sources")) == (
        ["edited a b"],
        [("in/body.txt",)],
    )
    assert reproduces(store)
    run("remove", store, "--run", 1)
    assert SECRET not in store.read_bytes()
    assert query(store, "from runs") == []
    assert "no run 1" in run("remove", store, "--run", 1, code=1).stderr


@pytest.mark.parametrize("meanwhile", ["nothing", "edited and renamed", "synced away"])
def test_remove_erases_every_version_and_names_the_runs_that_it_ends(store, recorded, meanwhile):
    secret = recorded / "secret.jsonl"
    with duckdb.connect(store) as connection:
        connection.execute("create table notes as select 'mine' as note")
    if meanwhile == "edited and renamed":
        lmstore.ingest(store, write(secret, '{"text": "harmless"}'))
        secret = secret.rename(recorded / "renamed.jsonl")
    elif meanwhile == "synced away":
        secret.unlink()
    lmstore.ingest(store, recorded, sync=True)
    assert SECRET in store.read_bytes()
    assert "ends run(s) 1" in run("remove", store, secret).stderr
    assert SECRET not in store.read_bytes()
    assert secret.name in run("reproduce", store, 1, code=1).stderr
    assert query(store, "select note, (select count(*) from runs) from notes") == [("mine", 1)]
    assert rows("check", store)[0]["status"] == "ok"


def test_text_that_was_synced_away_can_still_be_erased(store, folder):
    secret = write(folder / "secret.txt", SECRET.decode())
    lmstore.ingest(store, folder)
    secret.unlink()
    lmstore.ingest(store, folder, sync=True)
    lmstore.remove(store, secret)
    assert SECRET not in store.read_bytes()


def test_removing_text_that_a_run_never_saw_leaves_it_reproducible(store, recorded):
    lmstore.ingest(store, write(recorded / "later.txt", "later"))
    assert not lmstore.remove(store, recorded / "later.txt").notes
    assert reproduces(store)


def test_an_edit_during_an_experiment_leaves_a_reproducible_run(store, recorded):
    from lmstore.experiments.design import load_design
    from lmstore.experiments.runs import record_run, score_models
    from lmstore.runtime.budget import Budget

    lmstore.ingest(store, write(recorded / "later.txt", "a b later"))
    scored = score_models(store, load_design({"bootstrap": 100}), Budget.of())
    lmstore.ingest(store, write(recorded / "later.txt", "a b edited"))
    assert reproduces(store, record_run(store, scored, Budget.of()).run_id)


def test_many_names_are_removed_at_once(store, tmp_path):
    paths = [write(tmp_path / f"in/{number}.txt", f"w{number}") for number in range(3001)]
    lmstore.ingest(store, tmp_path / "in", pretokenized=True)
    assert lmstore.remove(store, paths[1:]).removed == 3000
    assert texts(store) == ["w0"]
