"""The flows, on real Prefect servers and real Dask workers."""

import os
import socket
import subprocess
import sys

import httpx
import psutil
import pyarrow as pa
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
        ("[schedule]\ncron = '0 0 2 * * *'", "must have five fields"),
        ("[schedule]\ncron = '0 0 30 2 *'", "can never fire"),
        ("[schedule]\ninterval = 5\ntimezone = 'Europe'", "'Europe' is not known"),
        ("", "no [schedule]"),
    ],
)
def test_a_bad_pipeline_file(tmp_path, tables, message):
    assert message in run("serve", pipeline(tmp_path, tables), code=2).stderr


def test_a_machine_whose_time_zone_has_no_name(tmp_path):
    path = pipeline(tmp_path, "[schedule]\ncron = '0 2 * * *'")
    done = run("serve", path, code=2, env={**os.environ, "TZ": "Mars/Olympus"})
    assert "the machine's time zone 'Mars/Olympus' is not known" in done.stderr


@pytest.mark.parametrize("report", ["in/a.txt", "link.html", "pipeline.toml", "store.duckdb", "in"])
def test_the_report_overwrites_nothing_but_a_report(tmp_path, store, report):
    path = pipeline(tmp_path, top=f"report = '{report}'")
    (tmp_path / "link.html").symlink_to("in/a.txt")
    assert "not an lmstore report" in run("run", path, code=2).stderr
    assert (tmp_path / "in/a.txt").read_text().strip() == TEXT
    assert not store.exists()


def test_text_from_python_is_stored_and_never_reaches_the_server(tmp_path, store, server):
    for name in "ab":
        write(tmp_path / f"{name}.txt", f"Confidential file {name}.")
    table = pa.table({"text": ["Confidential table."]})
    for arguments in [
        {"texts": (f"Confidential item {i}." for i in range(3))},
        {"texts": table.to_reader()},
        {"paths": tmp_path.glob("*.txt")},
        {"texts": [f"Confidential string {i}, {'long enough ' * 6}." for i in range(10_000)]},
    ]:
        ingest_flow(store, **arguments)
    assert len(texts(store)) == 3 + 1 + 2 + 10_000
    assert latest_run(task_count=5)[0] == "Completed"
    search = subprocess.run(["grep", "-rl", "Confidential", server.log.parent], capture_output=True)
    assert (search.returncode, search.stdout) == (1, b"")


def test_the_demo_runs_twice_on_a_fresh_machine_behind_a_proxy(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        fresh = {
            **{name: value for name, value in os.environ.items() if name.lower() != "no_proxy"},
            "PREFECT_HOME": str(tmp_path / "prefect"),
            "ALL_PROXY": f"socks5://127.0.0.1:{closed.getsockname()[1]}",
        }
        first, second = (run("demo", cwd=tmp_path, env=fresh) for _ in range(2))
    assert first.stderr == second.stderr == ""
    assert first.stdout == second.stdout
    assert "kneser_ney" in first.stdout and "Try next" in first.stdout
    assert (tmp_path / "demo.html").exists()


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
