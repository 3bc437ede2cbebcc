"""`lmstore serve` as a real process, stopped in every way that a machine may stop it."""

import os
import re
import signal
import subprocess
from contextlib import ExitStack, suppress

import httpx
import psutil
import pytest
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowRunFilter
from prefect_support import INGEST_TASKS, described, webhook
from support import LMSTORE, eventually, run, texts, write

import lmstore
from lmstore.runtime.budget import Budget
from lmstore.storage.draft import drafting


class Served:
    """A `serve` in a process group of its own, with its embedded server."""

    def __init__(self, pipeline, environment):
        self.pipeline, self.environment = pipeline, environment
        self.log = pipeline.with_name("log")
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*LMSTORE, "serve", pipeline],
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                env=environment,
                start_new_session=True,
            )
        self.url = re.search(r"http://\S+", self.process.stdout.readline())[0]
        self.password = re.search(r"lmstore:\S+", self.process.stdout.readline())[0]
        self.api = httpx.Client(
            base_url=f"{self.url}/api", auth=tuple(self.password.split(":")), timeout=60
        )

    def family(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def states(self):
        return [each["state_type"] for each in self.api.post("flow_runs/filter", json={}).json()]

    def waiting_run(self):
        """The process of a run that has found its changes, and waits for the store's lock."""
        for each in self.family():
            with suppress(psutil.Error):
                if any(file.path.endswith(".duckdb.lock") for file in each.open_files()):
                    return each

    def close(self):
        self.api.close()
        self.process.kill()
        self.process.communicate()


@pytest.fixture
def hook():
    with webhook() as listening:
        yield listening


@pytest.fixture
def serve(tmp_path, folder, hook):
    pipeline = write(
        tmp_path / "pipeline.toml",
        "store = 'store.duckdb' / notify = ['${ALERT_URL}'] / [[sources]] / path = 'in'"
        " / [checks] / max_oov_rate = 0.8 / [schedule] / interval = 3",
    )
    # A database of their own, where no other test's deployment is scheduled.
    environment = {**os.environ, "ALERT_URL": hook.url, "PREFECT_HOME": str(tmp_path / "prefect")}
    with ExitStack() as started:

        def start():
            served = Served(pipeline, environment)
            started.callback(served.close)
            return served

        yield start


def all_end(processes):
    def is_running(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    return eventually(lambda: not any(map(is_running, processes)), 30)


def kill_serve(served):
    served.process.kill()
    served.process.wait()


def kill_server(served):
    [server] = [each for each in served.family() if "server_process" in str(each.cmdline())]
    before = served.log.read_text()
    server.kill()
    assert served.process.wait(30) == 1
    said = served.log.read_text().removeprefix(before)
    assert "Traceback" not in said
    assert said.splitlines()[-1].startswith("error: the embedded Prefect server died")


def terminate_all(served):
    """As systemd does, to the process group and to all else that the service started."""
    for each in served.family():
        each.terminate()
    os.killpg(served.process.pid, signal.SIGTERM)
    assert served.process.wait(30) == 0


def test_serve_ingests_again_after_each_way_of_being_stopped_in_a_run(serve, store, folder, hook):
    def stop_in_a_run(stop):
        # While this writer holds the store, a run cannot end.
        with drafting(store, Budget.of()):
            write(folder / f"{stop.__name__}.txt", f"Alpha one {stop.__name__}.")
            eventually(served.waiting_run)
            cancelled = served.states().count("CANCELLED")
            eventually(lambda: served.states().count("CANCELLED") > cancelled)
            family = served.family()
            stop(served)
            assert all_end(family)

    def arrives(name):
        with lmstore.open(store):
            return eventually(lambda: f"Alpha one {name} ." in texts(store))

    served = serve()
    for stop in (kill_serve, kill_server, terminate_all):
        stop_in_a_run(stop)
        served = serve()
        assert arrives(stop.__name__)
    assert any("Prefect server died" in each["message"] for each in hook.messages)
    assert eventually(lambda: hook.messages[-1]["type"] == "success")
    assert served.states().count("CRASHED") >= 2


def test_a_served_pipeline_sends_one_failure_and_one_recovery(serve, store, folder, hook):
    odd = write(folder / "odd.txt", "Quite another kind of text")
    served = serve()
    assert httpx.get(served.url).status_code == 200
    eventually(lambda: served.states().count("FAILED") >= 2)
    odd.rename(folder.with_name("odd.txt"))
    write(folder / "c.txt", "Alpha two.")
    eventually(lambda: len(hook.messages) == 2 and "Alpha two ." in texts(store))
    assert [each["type"] for each in hook.messages] == ["failure", "success"]
    assert "in/odd.txt" in hook.messages[0]["message"] and "--force" in hook.messages[0]["message"]

    with SyncPrefectClient(f"{served.url}/api", auth_string=served.password) as client:
        failed = client.read_flow_runs(
            flow_run_filter=FlowRunFilter(state={"type": {"any_": ["FAILED"]}})
        )
        first = described(client, min(failed, key=lambda each: each.start_time), task_count=5)
    assert (first.tasks, first.failed) == ([*INGEST_TASKS[:-1], "check"], ["check"])

    with drafting(store, Budget.of()):
        write(folder / "d.txt", "Beta one.")
        eventually(served.waiting_run).kill()
        eventually(lambda: len(hook.messages) == 3)
    assert "ended with code -9" in hook.messages[2]["message"]

    second = run("serve", served.pipeline, code=1, env=served.environment)
    assert "served already" in second.stderr
    family = served.family()
    served.process.send_signal(signal.SIGINT)
    assert served.process.wait(30) == 0
    assert all_end(family)
    log = served.log.read_text() + first.log
    assert not re.search("Traceback|unexpected|s3cret", log)
