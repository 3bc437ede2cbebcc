"""What lmstore writes besides the store: never over a user's text, and never left lying about."""

import os
import signal
import stat
import subprocess

import pytest
from support import LMSTORE, changes, eventually, rows, run, texts, write

import lmstore


@pytest.mark.parametrize(
    "query",
    [
        "copy (select 1) to {file}",
        "explain analyze copy (select 1) to {file}",
        "select 'é'; /* é */ EXPLAIN (analyze) COPY (select 1) to {file}",
        "prepare p as copy (select 1) to {file}; execute p",
        "with c as (copy (select 1) to {file}) select 1",
        "create temp table t as with c as (copy (select 1) to {file}) select 1",
        "export database {folder}",
        "pragma enable_profiling; set profiling_output = {file}; select 1",
        "set log_query_path = {file}; select 1",
        "from enable_profiling(format = 'query_tree', save_location = {file}); select 1",
        "from enable_logging(storage = 'file', storage_path = {folder})",
        "attach {folder}",
        "create persistent secret s (type http, bearer_token 'a')",
        "create table mine as select 1",
    ],
)
def test_sql_writes_no_file(store, folder, query):
    before = {path: path.read_bytes() for path in store.parent.rglob("*") if path.is_file()}
    with lmstore.open(store) as opened, pytest.raises(Exception, match=r"read-only|locked"):
        opened.sql(query.format(file=f"'{folder}/a.txt'", folder=f"'{folder}/new'")).fetchall()
    assert {path: path.read_bytes() for path in store.parent.rglob("*") if path.is_file()} == before


def test_sql_reads_the_users_files(store, folder, tmp_path):
    words = write(tmp_path / "words.csv", "word,copy / Alpha,1 / Gamma,2")
    joined = f"select copy from '{words}' join unigrams on w1 = word"
    assert rows("sql", store, joined) == [{"copy": 1}]
    staged = f"set threads = 1; create temp table t as from '{words}'; select count(*) as n from t"
    assert rows("sql", store, staged) == [{"n": 2}]
    assert rows("sql", store, f"explain analyze from '{words}'")
    with lmstore.open(store) as opened:
        opened.sql("from unigrams").write_csv(str(tmp_path / "asked-for.csv"))


@pytest.mark.parametrize(("command", "name"), [("report", "a.html"), ("export", "a.counts")])
def test_no_output_replaces_a_source(store, tmp_path, command, name):
    source = write(tmp_path / name, "Some text.")
    lmstore.ingest(store, source, input_format="text")
    (link := tmp_path / f"link-{name}").symlink_to(source)
    for target in (source, link):
        assert "is a source" in run(command, store, target, "--replace", code=2).stderr
    assert source.read_text() == "Some text.\n"


def test_outputs_in_a_source_folder_are_not_ingested(store, folder):
    with lmstore.open(store) as opened:
        opened.report(folder / "report.html")
        for name in ("m.arpa", "m.arpa.gz", "m.lm", "m.counts", "m.parquet"):
            opened.export(folder / name)
    assert changes(store, folder) == {"unchanged": 2}
    assert texts(store) == ["Alpha one .", "Beta two ."]


def test_outputs_are_as_private_as_the_store_or_the_file_that_they_replace(store, folder, tmp_path):
    def mode_after(*command):
        run(*command, "--replace", umask=0o022)
        return stat.S_IMODE(command[-1].stat().st_mode)

    assert mode_after("export", store, tmp_path / "open.arpa") == 0o644
    (tmp_path / "open.arpa").chmod(0o600)
    assert mode_after("export", store, tmp_path / "open.arpa") == 0o600
    store.chmod(0o600)
    for command, name in [("report", "r.html"), ("export", "m.lm"), ("export", "c.parquet")]:
        assert mode_after(command, store, tmp_path / name) == 0o600


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_spill_files_are_private_and_do_not_stay(store, folder, tmp_path, stop):
    (scratch := tmp_path / "scratch").mkdir()
    environment = {**os.environ, "TMPDIR": str(scratch)}
    heavy = "select md5(range::varchar) as x from range(1000000000) order by x"
    with subprocess.Popen(
        [*LMSTORE, "sql", store, heavy, "--memory", "500MB"], env=environment
    ) as process:
        try:
            eventually(lambda: list(scratch.glob("*/*/*")))
            assert [stat.S_IMODE(path.stat().st_mode) for path in scratch.iterdir()] == [0o700]
        finally:
            process.send_signal(stop)
    if stop == signal.SIGKILL:
        run("stats", store, env=environment)
    else:
        assert process.returncode == 128 + stop
    assert list(scratch.iterdir()) == []
