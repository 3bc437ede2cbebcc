"""What the tests of flows share: a view of Prefect's API, and a webhook."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

from prefect.client.orchestration import get_client
from prefect.client.schemas.filters import FlowRunFilter, LogFilter
from prefect.client.schemas.sorting import FlowRunSort
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from support import eventually

from lmstore.flows.server import prefect_server

INGEST_TASKS = ["find-changes", "read", "segment-and-tokenize", "count", "publish"]


def described(client, flow_run, task_count):
    """A run's state, parameters, log and artifacts, and each task's state and number of tries."""
    of_run = FlowRunFilter(id={"any_": [flow_run.id]})

    def finished_tasks():
        tasks = [t for t in client.read_task_runs(flow_run_filter=of_run) if t.state.is_final()]
        return len(tasks) == task_count and sorted(tasks, key=lambda each: each.start_time)

    tasks = eventually(finished_tasks, 60)
    names = [each.task_key.partition("-")[0].replace("_", "-") for each in tasks]
    logs = client.read_logs(LogFilter(flow_run_id={"any_": [flow_run.id]}))
    return SimpleNamespace(
        state=flow_run.state_name,
        parameters=flow_run.parameters,
        tasks=names,
        failed=[name for name, each in zip(names, tasks, strict=True) if each.state.is_failed()],
        tries={name: each.run_count for name, each in zip(names, tasks, strict=True)},
        artifacts={a.key: a.data for a in client.read_artifacts(flow_run_filter=of_run) if a.key},
        log="\n".join(each.message for each in logs),
    )


def latest_run(task_count):
    APILogWorker.drain_all()
    EventsWorker.drain_all()
    with prefect_server(), get_client(sync_client=True) as client:
        [flow_run] = client.read_flow_runs(
            flow_run_filter=FlowRunFilter(start_time={"is_null_": False}),
            sort=FlowRunSort.START_TIME_DESC,
            limit=1,
        )
        return described(client, flow_run, task_count)


@contextmanager
def webhook():
    """Its Apprise `url`, the `messages` that it took, and the `status` that it answers with."""
    hook = SimpleNamespace(messages=[], status=200)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if hook.status == 200:
                hook.messages.append(message)
            self.send_response(hook.status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        hook.url = f"json://127.0.0.1:{server.server_port}/hook-s3cret"
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield hook
        finally:
            server.shutdown()
