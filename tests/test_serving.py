"""`lmstore serve` as a real process, stopped in every way that a machine may stop it."""

import os
import re
import signal
import subprocess
from contextlib import ExitStack, suppress

import httpx
import psutil
import pytest
from support import LMSTORE, eventually, run, texts, write

import lmstore
from lmstore.runtime.budget import Budget
from lmstore.storage.draft import drafting


class Served:
    """A `serve` in a process group of its own, with its embedded server."""

    def __init__(self, pipeline, environment):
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
        password = re.search(r"lmstore:\S+", self.process.stdout.readline())[0]
        self.api = httpx.Client(
            base_url=f"{self.url}/api", auth=tuple(password.split(":")), timeout=60
        )

    def family(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def states(self):
        return [each["state_type"] for each in self.api.post("flow_runs/filter", json={}).json()]

    def is_reading(self):
        """Whether a run has found its changes, after which it waits for the store's lock."""
        return "find-changes" in self.log.read_text()

    def close(self):
        self.api.close()
        self.process.kill()
        self.process.communicate()


@pytest.fixture
def serve(tmp_path, folder):
    pipeline = write(
        tmp_path / "pipeline.toml",
        "store = 'store.duckdb' / [[sources]] / path = 'in' / [schedule] / interval = 3",
    )
    with ExitStack() as started:

        def start():
            served = Served(pipeline, os.environ)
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


def test_serve_ingests_again_after_each_way_of_being_stopped_in_a_run(serve, store, folder):
    served = serve()
    for stop in (kill_serve, kill_server, terminate_all):
        # While this writer holds the store, a run cannot end.
        with drafting(store, Budget.of()):
            write(folder / f"{stop.__name__}.txt", f"After {stop.__name__}.")
            cancelled = served.states().count("CANCELLED")
            eventually(lambda: served.is_reading() and "RUNNING" in served.states())  # noqa: B023
            eventually(lambda: served.states().count("CANCELLED") > cancelled)  # noqa: B023
            family = served.family()
            stop(served)
            assert all_end(family)
        served = serve()
        with lmstore.open(store):
            eventually(lambda: f"After {stop.__name__} ." in texts(store))  # noqa: B023
    assert httpx.get(served.url).status_code == 200
    assert "served already" in run("serve", folder.with_name("pipeline.toml"), code=1).stderr
    family = served.family()
    served.process.send_signal(signal.SIGINT)
    assert served.process.wait(30) == 0
    assert all_end(family)
    assert "Traceback" not in served.log.read_text()
