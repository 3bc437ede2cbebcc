"""A pipeline's digest, checks and alerts, and `lmstore status`."""

import json
import math
import random
import shutil
import sqlite3
import subprocess
from contextlib import closing
from datetime import timedelta

import pytest
from prefect_support import latest_run, webhook
from support import ROOT, query, rows, run, shared, texts, write

import lmstore
from lmstore.errors import UsageError
from lmstore.flows import pipeline_flow
from lmstore.flows.server import child_environment, prefect_home, prefect_server
from lmstore.monitoring.checks import ChecksFailed
from lmstore.monitoring.status import status
from lmstore.pipeline import load_pipeline

ODD = "le chat dort / le chien <b>|x court / le chat mange"


def ordinary(seed, sentences=150):
    pick = random.Random(seed).choice
    return " / ".join(
        f"{pick(['oil', 'gold', 'wheat'])} {pick(['rose', 'fell'])} by {pick(range(9))} percent"
        for _ in range(sentences)
    )


@pytest.fixture
def nightly(tmp_path, store):
    """Makes a pipeline file for a store that has one ordinary file."""

    def make(checks="", top="", **settings):
        write(tmp_path / "in/0.txt", ordinary(0))
        lmstore.ingest(store, tmp_path / "in", pretokenized=True, **settings)
        tables = f"[settings] / sync = true / [[sources]] / path = 'in' / [checks] / {checks}"
        return write(tmp_path / "pipeline.toml", f"store = 'store.duckdb' / {top} / {tables}")

    return make


@pytest.mark.parametrize("order", [1, 3])
def test_a_batch_is_scored_by_the_model_as_it_stood(nightly, tmp_path, store, order):
    path = nightly(order=order)
    batch = write(tmp_path / "in/1.txt", "tin rose by 3 percent / tin rose sharply / oil fell")
    [scored] = rows("score", store, batch, "--total")
    with lmstore.open(store) as earlier:
        [dev] = earlier.evaluate("dev")
    digest = pipeline_flow(path).digest
    assert digest.row() == pytest.approx(
        {
            "documents": 1,
            "tokens": 10,
            "removed_documents": 0,
            "removed_tokens": 0,
            "new_types": 2,
            "oov_rate": 3 / 10,
            "perplexity": scored["perplexity"],
            "expected_perplexity": dev.perplexity,
        }
    )
    assert query(store, "select * exclude started_at from batches") == [(2, *digest.row().values())]
    assert query(store, "from new_words") == [(2, "tin", 2), (2, "sharply", 1)]
    page = latest_run(task_count=7).artifacts["lmstore-digest"]
    assert "| tin | 2 | 0 |" in page
    assert ("| tin rose | 2 | 0 |" in page) == (order > 1)

    lmstore.remove(store, batch)
    assert query(store, "from new_words") == []


def test_only_what_a_changed_source_gained_and_lost_is_in_the_batch(nightly, tmp_path, store):
    path = nightly("max_removed_share = 0.1")
    kept = ordinary(0).split(" / ")[2:]
    write(tmp_path / "in/0.txt", " / ".join([*kept, "gold fell"]))
    expected = lmstore.load_model(store).total(["gold fell"]).perplexity
    digest = pipeline_flow(path).digest
    assert (digest.tokens, digest.removed_tokens) == (2, 10)
    assert digest.perplexity == pytest.approx(expected, rel=1e-6)

    (tmp_path / "in/0.txt").rename(tmp_path / "in/renamed.txt")
    assert pipeline_flow(path).digest is None

    (tmp_path / "in/renamed.txt").unlink()
    write(tmp_path / "in/1.txt", "oil rose")
    with pytest.raises(ChecksFailed, match=r"removes 1.000 of .* in/renamed.txt \(742 tokens\)"):
        pipeline_flow(path)


def test_text_that_moves_to_another_source_is_not_in_the_batch(nightly, tmp_path):
    path = nightly("max_removed_share = 0.1")
    (tmp_path / "in/0.txt").unlink()
    write(tmp_path / "in/merged.txt", f"{ordinary(0)} / gold fell")
    digest = pipeline_flow(path).digest
    assert (digest.tokens, digest.removed_tokens) == (2, 0)

    (tmp_path / "in/merged.txt").unlink()
    write(tmp_path / "in/other.txt", "gold fell / tin rose")
    with pytest.raises(ChecksFailed, match=r"merged.txt \(752 tokens\)"):
        pipeline_flow(path)


def test_each_rejected_day_is_a_failure_of_its_own(nightly, tmp_path):
    with webhook() as hook:
        path = nightly(top=f"notify = ['{hook.url}']")
        for day in (1, 1, 2):
            bad = tmp_path / f"in/2020-01-0{day}.txt"
            bad.write_bytes(b"\xff")
            with pytest.raises(lmstore.SourcesRejected):
                pipeline_flow(path)
            bad.unlink()
    assert [each["type"] for each in hook.messages] == ["failure", "failure"]


def test_a_bad_batch_stays_out_until_it_is_forced(nightly, tmp_path, store):
    path = nightly("max_oov_rate = 0.1 / max_perplexity_ratio = 2")
    write(tmp_path / "in/1.txt", ordinary(1))
    first = pipeline_flow(path).digest
    before = store.read_bytes()
    write(tmp_path / "in/2.txt", ordinary(2, sentences=3))
    write(tmp_path / "in/odd.txt", ODD)
    for _ in range(2):
        with pytest.raises(ChecksFailed) as raised:
            pipeline_flow(path)
        assert store.read_bytes() == before
    oov, perplexity, remedy = raised.value.lines()
    assert oov == (
        "the new text's OOV rate is 0.400, and max_oov_rate is 0.1. "
        "Most at fault: in/odd.txt (1.000)"
    )
    assert f"the expected {first.perplexity:.1f}, and max_perplexity_ratio is 2" in perplexity
    assert "--force" in remedy
    failed = latest_run(task_count=5)
    assert (failed.state, failed.failed) == ("Failed", ["check"])
    assert "Traceback" not in failed.log and "unexpected" not in failed.log
    assert r"| \<b\>\|x | 1 |" in failed.artifacts["lmstore-digest"]
    assert "in/odd.txt" in run("status", store).stdout

    with prefect_server():
        forced = run("run", path, "--force", env=child_environment())
    assert "warning: publishing by force, although the new text's OOV" in forced.stderr
    assert "le chat dort" in texts(store)
    assert status(store).failures == []
    # The forced batch does not set the standard.
    write(tmp_path / "in/3.txt", ordinary(3))
    assert pipeline_flow(path).digest.expected_perplexity == first.perplexity


def test_a_store_with_nothing_to_compare_with(nightly, tmp_path):
    path = nightly("max_perplexity_ratio = 2", ratios="100,0,0")
    write(tmp_path / "in/odd.txt", ODD)
    digest = pipeline_flow(path).digest
    assert math.isfinite(digest.perplexity) and digest.expected_perplexity is None
    assert "max_perplexity_ratio was not checked" in latest_run(task_count=7).log


def test_each_failure_is_sent_once_and_a_lost_alert_hides_nothing(nightly, tmp_path, monkeypatch):
    def fails(error=ChecksFailed):
        with pytest.raises(error):
            pipeline_flow(path)

    with webhook() as hook:
        monkeypatch.setenv("ALERT_URL", hook.url)
        path = nightly("max_oov_rate = 0.1", "notify = ['${ALERT_URL}', 'nowhere://s3cret']")
        odd = write(tmp_path / "in/odd.txt", ODD)
        hook.status = 500
        fails()
        log = latest_run(task_count=5).log
        assert "could not notify URL 1" in log and "URL 2 is not one that Apprise knows" in log
        hook.status = 200
        fails()
        write(tmp_path / "in/1.txt", ordinary(1, sentences=2))
        fails()
        odd.unlink()
        sound = path.read_text()
        path.write_text(sound.replace("max_oov_rate", "max_oov"))
        fails(UsageError)
        path.write_text(sound)
        pipeline_flow(path)
        pipeline_flow(path)
    assert [each["type"] for each in hook.messages] == ["failure", "failure", "success"]
    assert "in/odd.txt" in hook.messages[0]["message"]
    assert "unknown key 'max_oov'" in hook.messages[1]["message"]
    latest_run(task_count=2)
    assert (
        subprocess.run(["grep", "-rq", "s3cret", prefect_home(), tmp_path / "in"]).returncode == 1
    )


def test_a_database_source_from_the_environment(tmp_path, store, monkeypatch):
    def publish(*articles):
        with closing(sqlite3.connect(tmp_path / "news.db")) as database, database:
            database.execute("create table if not exists articles (id primary key, body)")
            database.executemany("insert or replace into articles values (?, ?)", articles)
        return pipeline_flow(path).digest

    monkeypatch.setenv("DATABASE_URL", "sqlite:///news.db")
    path = write(
        tmp_path / "pipeline.toml",
        "store = 'store.duckdb' / [settings] / ratios = '100,0,0' / [[sources]] / id_field = 'id'"
        " / path = '${DATABASE_URL}' / query = 'select id, body as text from articles'",
    )
    assert publish((1, "Oil rose."), (2, "Gold fell.")) is None
    digest = publish((2, "Gold fell again."), (3, "Tin rose."))
    assert (digest.documents, digest.tokens, digest.removed_tokens) == (2, 7, 3)
    assert sorted(texts(store)) == ["Gold fell again .", "Oil rose .", "Tin rose ."]


@pytest.mark.parametrize(
    ("given", "read"),
    [("${SET}/a", "/data/a"), ("/${UNSET:-b}", "/b"), ("/$${SET}$x", "/${SET}$x")],
)
def test_variables(tmp_path, monkeypatch, given, read):
    monkeypatch.setenv("SET", "/data")
    path = write(tmp_path / "p.toml", f"store = 's' / [[sources]] / path = '{given}'")
    assert load_pipeline(path).sources[0].path == read


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[[sources]] / path = '${UNSET}/in'", "UNSET is empty or not set"),
        ("[[sources]] / path = '${URL'", r"write \$\{NAME\}"),
        ("[sources] / path = '${URL}'", "sources: Input should be a valid list"),
        ("notify = '${URL}' / [[sources]] / path = 'in'", "notify: Input should be a valid list"),
        ("report = '${URL}' / [[sources]] / path = 'in'", "only a source may be a URL"),
        ("report = 'r.pdf' / [[sources]] / path = 'in'", "must end in .html"),
        ("[[sources]] / path = '${URL}' / split = 'x'", "unknown split"),
        ("[[sources]] / path = 'in' / [checks] / max_oov_rate = 10", "checks.max_oov_rate"),
    ],
)
def test_errors_in_the_file_show_no_secret(tmp_path, monkeypatch, text, message):
    monkeypatch.setenv("URL", "postgresql://me:s3cret@127.0.0.1/news")
    with pytest.raises(UsageError, match=message) as raised:
        load_pipeline(write(tmp_path / "p.toml", f"store = 's' / {text}"))
    assert "s3cret" not in str(raised.value)


def test_status(folder, store):
    [found] = rows("status", store, "--max-age", "1d12h")
    assert (found["ok"], found["rejected"], found["batches"]) == (True, 0, [])
    assert "not changed for more than 0s" in run("status", store, "--max-age=0s", code=1).stderr
    assert "like 90m" in run("status", store, "--max-age=soon", code=2).stderr
    changed = status(store, timedelta(hours=1)).last_change

    (folder / "bad.txt").write_bytes(b"\xff")
    with pytest.raises(lmstore.SourcesRejected):
        lmstore.ingest(store, folder)
    [found] = json.loads(run("status", store, "--format=json", code=1).stdout)
    assert [each["source"] for each in found["rejections"]] == ["in/bad.txt"]
    assert status(store).last_change == changed


def test_the_example_passes_its_own_kind_of_text_and_no_other(tmp_path, monkeypatch):
    for name in ("NEWS", "ALERT_URL"):
        monkeypatch.delenv(name, raising=False)
    path, store = shutil.copy(ROOT / "examples/nightly.toml", tmp_path), tmp_path / "news.duckdb"
    wikipedia = shared("data/wikitext-2/valid.txt").read_text("utf-8").splitlines()
    for day, lines in enumerate([wikipedia[:3000], wikipedia[3000:3400], wikipedia[3400:]]):
        write(tmp_path / f"incoming/{day}.txt", "\n".join(lines))
        pipeline_flow(path)
    assert len(query(store, "from batches")) == 2
    before = store.read_bytes()
    write(tmp_path / "incoming/german.txt", shared("data/books/22367-8.txt").read_text("latin-1"))
    with pytest.raises(ChecksFailed, match=r"max_perplexity_ratio is 2.*german\.txt"):
        pipeline_flow(path)
    assert store.read_bytes() == before
