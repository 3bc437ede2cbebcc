"""The flows, on real Prefect servers and real Dask workers."""

import os
import re
import signal
import subprocess
import sys

import httpx
import psutil
import pytest
from prefect.client.orchestration import get_client
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from support import LMSTORE, counts, eventually, query, rows, run, texts, write

import lmstore
from lmstore.flows import experiment_flow, ingest_flow, pipeline_flow
from lmstore.flows.server import prefect_server

TEXT = " ".join(f"Line {i % 17} has words {i % 5} and {i}." for i in range(200))
PIPELINE = 'store = "store.duckdb"\n{top}\n[[sources]]\npath = "in"\n{tables}'


@pytest.fixture(scope="module")
def server():
    with prefect_server() as embedded:
        return embedded


@pytest.fixture
def configured(server):
    """The environment of a user who has a Prefect server."""
    return {
        **os.environ,
        "PREFECT_API_URL": f"{server.url}/api",
        "PREFECT_API_AUTH_STRING": server.credentials,
    }


def pipeline(folder, tables="", top=""):
    write(folder / "in/a.txt", TEXT)
    return write(folder / "pipeline.toml", PIPELINE.format(top=top, tables=tables))


def latest_run(task_count):
    """The last flow run's state, the run count of each task, its artifacts' keys and its log."""
    APILogWorker.drain_all()
    EventsWorker.drain_all()
    with prefect_server(), get_client(sync_client=True) as client:
        flow_run = max(client.read_flow_runs(), key=lambda each: each.created)

        def finished_tasks():
            tasks = [
                each
                for each in client.read_task_runs()
                if each.flow_run_id == flow_run.id and each.state.is_final()
            ]
            return len(tasks) == task_count and {
                each.name.rpartition("-")[0]: each.run_count for each in tasks
            }

        keys = {each.key for each in client.read_artifacts() if each.flow_run_id == flow_run.id} - {
            None
        }
        log = " ".join(
            each.message for each in client.read_logs() if each.flow_run_id == flow_run.id
        )
        return flow_run.state_name, eventually(finished_tasks), keys, log


def listening_addresses(process):
    family = [process, *process.children(recursive=True)]
    return {
        each.laddr.ip
        for member in family
        for each in member.net_connections()
        if each.status == "LISTEN"
    }


def test_the_ingest_flow_has_tasks_logs_and_an_artifact(store, tmp_path):
    assert ingest_flow(store, [write(tmp_path / "a.txt", TEXT)], order=2).added == 1
    state, tasks, artifacts, log = latest_run(task_count=5)
    assert (state, artifacts) == ("Completed", {"lmstore-ingest"})
    assert tasks.keys() == {
        "find-changes",
        "read-and-tokenize",
        "start-draft",
        "count-ngrams",
        "publish",
    }
    assert "1 added" in log
    assert experiment_flow(store, {"orders": [1, 2]}).run_id == 1
    assert latest_run(task_count=2)[2] == {"lmstore-experiment"}


def test_the_embedded_server_is_private(server):
    assert httpx.post(f"{server.url}/api/flow_runs/filter").status_code == 401
    settings = httpx.get(
        f"{server.url}/api/admin/settings", auth=tuple(server.credentials.split(":"))
    ).json()
    assert settings["server"]["analytics_enabled"] is False
    assert listening_addresses(psutil.Process()) == {"127.0.0.1"}


def test_only_passing_faults_are_retried(store, tmp_path):
    with pytest.raises(lmstore.LmstoreError, match="no such file"):
        ingest_flow(store, [tmp_path / "absent.txt"])
    assert latest_run(task_count=1)[:2] == ("Failed", {"find-changes": 1})

    lmstore.ingest(store, texts=["Old."])
    script = (
        f"import duckdb, time; c = duckdb.connect({str(store)!r}); print(flush=True); time.sleep(3)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        assert ingest_flow(store, texts=["New."], wait=0).added == 1
    assert latest_run(task_count=5)[1]["find-changes"] > 1


def test_a_rejected_file_fails_the_run_after_the_rest_is_done(tmp_path, configured):
    path = pipeline(tmp_path, top='report = "in/report.html"')
    (tmp_path / "in/bad.txt").write_bytes(b"\xff")
    for added in (1, 0):
        [summary] = rows("run", path, env=configured, code=1)
        assert (summary["added"], summary["rejected"]) == (added, 1)
    state, _, artifacts, _ = latest_run(task_count=4)
    assert (state, artifacts) == (
        "Failed",
        {"lmstore-ingest", "lmstore-rejections", "lmstore-evaluation"},
    )
    assert (tmp_path / "in/report.html").exists()


def test_a_pipeline_runs_its_experiment(tmp_path):
    outcome = pipeline_flow(
        pipeline(
            tmp_path, "[settings]\norder = 2\nno-punctuation = true\n[experiment]\nname = 'nightly'"
        )
    )
    assert [(row["split"], row["n"]) for row in outcome.evaluation] == [("dev", 2), ("test", 2)]
    assert query(tmp_path / "store.duckdb", "select name, signature from runs") == [
        ("nightly", outcome.run.signature)
    ]


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        (
            "[settings]\nlowercas = true",
            "settings: unknown key 'lowercas': did you mean 'lowercase'?",
        ),
        ("[settings]\norder = '3'", "settings.order: "),
        ("split = 'tst'", "sources.1: unknown split 'tst': did you mean 'test'?"),
        ("[cluster]", "either workers or address"),
        ("[schedule]\ncron = 'nightly'", "schedule: "),
        ("", "no [schedule]"),
    ],
)
def test_a_bad_pipeline_file(tmp_path, tables, message):
    assert message in run("serve", pipeline(tmp_path, tables), code=2).stderr


def test_the_demo_runs_twice_on_a_fresh_machine(tmp_path):
    fresh = {**os.environ, "PREFECT_HOME": str(tmp_path / "prefect")}
    first, second = (run("demo", cwd=tmp_path, env=fresh) for _ in range(2))
    assert first.stderr == second.stderr == ""
    assert first.stdout == second.stdout
    assert "kneser_ney" in first.stdout and "Try next" in first.stdout
    assert (tmp_path / "demo.html").exists()


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_serve_picks_up_a_new_file_while_a_reader_holds_the_store(tmp_path, store, stop):
    path = pipeline(tmp_path, "[schedule]\ninterval = 3")
    lmstore.ingest(store, tmp_path / "in")
    with lmstore.open(store) as reader, (tmp_path / "log").open("w") as log:
        process = subprocess.Popen(
            [*LMSTORE, "serve", path], stdout=subprocess.PIPE, stderr=log, text=True
        )
        try:
            url = re.search(r"http://\S+", process.stdout.readline())[0]
            assert "lmstore:" in process.stdout.readline()
            assert httpx.get(url).status_code == 200
            family = psutil.Process(process.pid).children(recursive=True)
            if stop == signal.SIGTERM:
                write(tmp_path / "in/dropped.txt", "Dropped in.")
                eventually(lambda: "Dropped in ." in texts(store))
                assert reader.sql("select count(*) from documents").fetchall() == [(1,)]
            process.send_signal(stop)
            assert process.wait(90) == 0
        finally:
            process.kill()
    assert psutil.wait_procs(family, 10)[1] == []
    assert "Traceback" not in (tmp_path / "log").read_text()


def test_dask_gives_the_same_views_when_a_worker_is_killed(tmp_path, store, configured):
    path = pipeline(tmp_path, "[cluster]\nworkers = 2\nfolder = 'shared'")
    write(
        tmp_path / "in/large.txt",
        "\n\n".join(
            f"Line {i % 977} of the text ends here. Then no{i % 89} came." for i in range(250_000)
        ),
    )
    with subprocess.Popen(
        [*LMSTORE, "run", path], env=configured, stdout=subprocess.DEVNULL
    ) as process:
        eventually(lambda: any(tmp_path.glob("shared/*/*.keys")))
        assert listening_addresses(psutil.Process(process.pid)) == {"127.0.0.1"}
        workers = [
            each
            for each in psutil.Process(process.pid).children()
            if "spawn_main" in " ".join(each.cmdline())
        ]
        assert len(workers) == 2
        workers[0].kill()
        assert process.wait() == 0
    lmstore.ingest(tmp_path / "local.duckdb", tmp_path / "in")
    assert counts(store) == counts(tmp_path / "local.duckdb")
    assert texts(store) == texts(tmp_path / "local.duckdb")
    assert not any((tmp_path / "shared").iterdir())


def test_an_existing_dask_cluster(tmp_path, store):
    from distributed import LocalCluster

    with LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        assert (
            pipeline_flow(
                pipeline(tmp_path, f"[cluster]\naddress = '{cluster.scheduler_address}'")
            ).summary.added
            == 1
        )
        assert cluster.scheduler.n_tasks >= 3
    assert len(texts(store)) == 200
