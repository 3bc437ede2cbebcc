"""The flows, on real Prefect servers and real Dask workers."""

import os
import re
import socket
import subprocess
import sys
from contextlib import ExitStack

import httpx
import psutil
import pyarrow as pa
import pytest
from prefect.client.orchestration import get_client
from prefect.exceptions import ParameterTypeError
from prefect.flow_engine import run_flow
from prefect_support import INGEST_TASKS, latest_run
from support import LMSTORE, ROOT, counts, eventually, query, rows, run, texts, write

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


def listening_addresses(process):
    family = [process, *process.children(recursive=True)]
    return {
        each.laddr.ip
        for member in family
        for each in member.net_connections()
        if each.status == "LISTEN"
    }


def test_the_ingest_flow_has_tasks_logs_and_an_artifact(store, tmp_path):
    source = write(tmp_path / "a.txt", TEXT)
    assert ingest_flow(store, [source], order=2).added == 1
    done = latest_run(task_count=5)
    assert (done.state, done.tasks, [*done.artifacts]) == (
        "Completed",
        INGEST_TASKS,
        ["lmstore-ingest"],
    )
    assert done.parameters == {"store": str(store), "paths": [str(source)], "order": 2}
    assert "1 added" in done.log


def test_an_experiments_vocabularies_and_folds_are_tasks(store, tmp_path):
    lmstore.ingest(store, write(tmp_path / "a.txt", TEXT), order=2)
    config = {"min_count": [1, 2], "folds": 2, "learning_curve": [0.5]}
    recorded = experiment_flow(store, config)
    done = latest_run(task_count=9)
    each_vocabulary = ["score-vocabulary", "score-fold", "score-fold", "score-share"]
    assert done.tasks == [*each_vocabulary * 2, "record-run"]
    assert [*done.artifacts] == ["lmstore-experiment"]
    assert [row["perplexity"] for row in recorded.results] == pytest.approx(
        [row["perplexity"] for row in lmstore.experiment(store, config).results]
    )
    with pytest.raises(lmstore.LmstoreError, match="did you mean 'folds'"):
        experiment_flow(store, {"fold": 2})


def test_a_deployed_ingest_has_typed_parameters(store, tmp_path, server):
    form = ingest_flow.parameters
    assert form.required == ["store"]
    assert {"type": "integer"} in form.properties["order"]["anyOf"]
    assert form.properties["lowercase"]["description"] == "Fold case."

    def start(**parameters):
        """As a worker does, from the values that the server holds."""
        with prefect_server(), get_client(sync_client=True) as client:
            flow_run = client.create_flow_run(
                ingest_flow, parameters={"store": str(store), **parameters}
            )
            return run_flow(ingest_flow, flow_run)

    with pytest.raises(ParameterTypeError, match="order"):
        start(paths=["a.txt"], order="three")
    assert start(train=str(write(tmp_path / "a.txt", "Loud.")), lowercase=True).added == 1
    assert texts(store) == ["loud ."]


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
    done = latest_run(task_count=1)
    assert (done.state, done.tries) == ("Failed", {"find-changes": 1})

    lmstore.ingest(store, texts=["Old."])
    script = (
        f"import duckdb, time; c = duckdb.connect({str(store)!r}); print(flush=True); time.sleep(3)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        assert ingest_flow(store, texts=["New."], wait=0).added == 1
    assert latest_run(task_count=5).tries["find-changes"] > 1


def test_a_rejected_file_fails_the_run_after_the_rest_is_done(tmp_path, configured):
    path = pipeline(tmp_path, top='report = "in/report.html"')
    (tmp_path / "in/bad.txt").write_bytes(b"\xff")
    for added in (1, 0):
        [summary] = rows("run", path, env=configured, code=1)
        assert (summary["added"], summary["rejected"]) == (added, 1)
    done = latest_run(task_count=8)
    assert (done.state, done.failed) == ("Failed", ["read"])
    assert "in/bad.txt" in done.artifacts["lmstore-rejections"]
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
        ingest_flow.with_options(name="renamed")(store, **arguments)
    assert len(texts(store)) == 3 + 1 + 2 + 10_000
    assert latest_run(task_count=5).state == "Completed"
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


def test_a_separately_started_dask_cluster(tmp_path, store, configured):
    from distributed import Client

    def start(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, "--scheduler-file", contact]
        command += ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        process = started.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
        started.callback(process.kill)

    contact = tmp_path / "scheduler.json"
    with ExitStack() as started:
        start("scheduler", "--port", "0")
        for _ in range(2):
            start("worker", "--nthreads", "1", "--no-nanny")
        client = started.enter_context(Client(scheduler_file=str(contact), set_as_default=False))
        client.wait_for_workers(2, timeout=120)
        path = pipeline(tmp_path, f"[cluster]\naddress = '{client.scheduler.address}'")
        assert rows("run", path, env=configured)[0]["added"] == 1
        assert client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) >= 3
    lmstore.ingest(tmp_path / "local.duckdb", tmp_path / "in")
    assert counts(store) == counts(tmp_path / "local.duckdb")


def test_the_documented_deployment_to_a_process_work_pool(tmp_path, store, configured):
    def prefect(*arguments):
        command = [sys.executable, "-m", "prefect", "--no-prompt", *arguments]
        done = subprocess.run(command, cwd=tmp_path, env=configured, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    manual = (ROOT / "docs/pipelines.md").read_text("utf-8")
    [project] = re.findall(r"```yaml\n(.*?)```", manual, re.S)
    project = project.replace("/data/nightly.toml", str(pipeline(tmp_path)))
    (tmp_path / "prefect.yaml").write_text(project)
    prefect("work-pool", "create", "my-pool", "--type", "process")
    prefect("deploy", "--all")
    with prefect_server(), get_client(sync_client=True) as client:
        deployment = client.read_deployment_by_name("lmstore-pipeline/news")
        form = deployment.parameter_openapi_schema["properties"]
        assert (form["path"]["type"], form["force"]["type"]) == ("string", "boolean")
        flow_run = client.create_flow_run_from_deployment(deployment.id)
        prefect("worker", "start", "--pool", "my-pool", "--run-once")
        assert client.read_flow_run(flow_run.id).state_name == "Completed"
    assert len(texts(store)) == 200
