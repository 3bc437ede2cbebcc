"""What a user at a terminal can rely on."""

import os
import pty
import select
import signal
import subprocess
import sys

import pytest
from support import LMSTORE, ROOT, SAM, counts, rows, run, write

import lmstore


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["ingest", "store.duckdb", "train.txt", "absent.txt"], 1, "absent.txt: no such file"),
        (["ingest", "new.duckdb", "blank.txt"], 1, "no sentence"),
        (["ingest", "store.duckdb", "train.txt", "--order", "5"], 1, "order = 3, but 5"),
        (["ingest", "store.duckdb", "train.txt", "--lowercase"], 1, "lowercase = false, but true"),
        (["ingest", "new.duckdb", "train.txt", "--order", "11"], 2, "from 1 to 10"),
        (["ingest", "new.duckdb", "train.txt", "--ratios", "1,2"], 2, "three shares"),
        (["ingest", "new.duckdb", "train.txt", "--memory", "10MB"], 2, "at least 500MB"),
        (["ingest", "new.duckdb", "train.txt", "--encoding", "klingon"], 2, "unknown encoding"),
        (
            ["ingest", "new.duckdb", "train.txt", "--normalize", "stem", "--language", "xx"],
            1,
            "no stemmer",
        ),
        (["ingest", "new.duckdb"], 2, "nothing to ingest"),
        (["stats", "new.duckdb"], 1, "lmstore ingest"),
        (["sql", "store.duckdb", "selec 1"], 1, "syntax error"),
        (["sql", "store.duckdb", "from trigram"], 1, "trigrams"),
        (["sql", "store.duckdb", "drop view zipf"], 1, "read-only"),
        (["sql", "store.duckdb", "copy zipf to 'store.duckdb'"], 1, "read-only"),
        (["evaluate", "store.duckdb"], 1, "no text in dev or test"),
        (
            ["evaluate", "store.duckdb", "--split", "train", "--smoothing", "stupid_backoff"],
            2,
            "no perplexity",
        ),
        (["top", "store.duckdb", "--n", "4"], 1, "order 3"),
        (["score", "store.duckdb", "absent.txt"], 1, "absent.txt"),
        (["export", "store.duckdb", "out.xyz"], 2, ".arpa"),
        (["remove", "store.duckdb", "absent.txt"], 1, "no source absent.txt"),
        (["demo", "store.duckdb"], 1, "holds other text"),
    ],
)
def test_bad_input_gives_one_line_and_changes_nothing(make_store, arguments, code, message):
    path = make_store(SAM).path
    write(path.with_name("blank.txt"), " ")
    before = path.read_bytes()
    done = run(*arguments, code=code, cwd=path.parent)
    assert message in done.stderr
    assert (done.stdout, done.stderr.count("\n")) == ("", 1)
    assert path.read_bytes() == before
    assert not path.with_name("new.duckdb").exists()


def test_python_started_in_the_checkout_finds_the_whole_package():
    script = "import lmstore.schema.methods as m; print(len(m.methods()))"
    assert int(subprocess.check_output([sys.executable, "-c", script], cwd=ROOT)) >= 8


def test_an_empty_train_split_has_no_model(make_store):
    assert "--train" in run("evaluate", make_store(None, test="a b").path, code=1).stderr


def test_evaluate_takes_lists_and_parameters(make_store):
    store = make_store(SAM, test="I am Bob")
    found = rows(
        "evaluate", store.path, "--order", "1,2", "--smoothing", "mle, laplace", "--k", "0.5"
    )
    assert [(row["split"], row["n"], row["smoothing"]) for row in found] == [
        ("test", n, name) for n in (1, 2) for name in ("mle", "laplace")
    ]
    assert (found[0]["perplexity"], found[0]["log2_likelihood"]) == ("inf", "-inf")
    assert found[-1]["perplexity"] == store.model(2, "laplace", k=0.5).evaluate().perplexity


def test_later_ingests_inherit_the_settings(store):
    run("ingest", store, "-", "--lowercase", "--order", "2", "--ratios", "1,1,1", stdin="One.")
    run("ingest", store, "-", "--ratios", "2,2,2", stdin="ONE!")
    assert rows("top", store, "--limit", "1") == [{"ngram": "one", "count": 2}]


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], "duckdb"),
        (["ingest", "store.duckdb", "train.txt"], "numpy"),
        (["ingest", "new.duckdb", "train.txt"], "prefect"),
        (["predict", "store.duckdb", "I"], "prefect"),
    ],
)
def test_commands_load_only_what_they_use(make_store, arguments, unwanted):
    done = run(
        *arguments,
        cwd=make_store(SAM).path.parent,
        env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"},
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in imported and unwanted not in imported


def test_a_closed_pipe_ends_quietly(make_store):
    command = [*LMSTORE, "sql", make_store(SAM).path, "from range(1000000)"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_ctrl_c_exits_130(make_store):
    command = [*LMSTORE, "sql", make_store(SAM).path, "from range(1000000000)"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert (process.communicate()[1], process.returncode) == (b"", 130)


@pytest.mark.skipif(sys.platform != "linux", reason="reads a Linux terminal")
def test_long_work_shows_progress_on_a_terminal(store):
    screen, terminal = pty.openpty()
    with subprocess.Popen(
        [*LMSTORE, "ingest", store, "-"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=terminal,
    ) as process:
        shown = b""
        while b"Looking for changes" not in shown:
            assert select.select([screen], [], [], 60)[0], shown
            shown += os.read(screen, 1000)
        assert b"added" in process.communicate(b"Text.")[0]


def test_memory_and_threads_change_no_count(tmp_path):
    """Over 2^21 words, whose keys need two integers, and more data than the budget holds."""
    lines = (
        " ".join(
            f"w{line * 40 + place}" if place < 40 else f"w{line * place % 1000}"
            for place in range(90)
        )
        for line in range(55_000)
    )
    path = write(tmp_path / "wide.txt", "\n".join(lines))
    summaries = []
    for name, options in {"free": {}, "tight": {"memory": "500MB", "threads": 1}}.items():
        lmstore.ingest(tmp_path / f"{name}.duckdb", path, pretokenized=True, **options)
        with lmstore.open(tmp_path / f"{name}.duckdb", **options) as opened:
            assert opened.sql("select count(*), sum(count) from unigrams").fetchall() == [
                (2_200_002, 55_000 * 92)
            ]
            assert opened.top(pattern="w2199997 w2199998 *").fetchall() == [
                ("w2199997 w2199998 w2199999", 1)
            ]
            totals = opened.sql(
                "select sum(train_count + dev_count + test_count), sum(hash(w1, w2, w3, "
                "train_count)) from lm_counts_3"
            ).fetchall()
            summaries.append((*totals[0], opened.model().evaluate().perplexity))
    assert summaries[0][0] == 55_000 * 90
    assert summaries[0] == pytest.approx(summaries[1], rel=1e-9)
    assert sorted(path.name for path in tmp_path.glob("[!.]*")) == [
        "free.duckdb",
        "tight.duckdb",
        "wide.txt",
    ]


def test_a_count_past_its_limit_is_refused(store, monkeypatch):
    lmstore.ingest(store, texts=["a b"])
    before = counts(store)
    monkeypatch.setattr("lmstore.counting.counter.MAX_COUNT", 5)
    with pytest.raises(lmstore.LmstoreError, match="over 5 times"):
        lmstore.ingest(store, texts=["a " * 6])
    assert counts(store) == before
