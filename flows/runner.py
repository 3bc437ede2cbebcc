"""Starts the due runs of one deployment, one at a time.

Prefect's own runner leaves overlap to a concurrency slot on the server, which a crash never frees,
and its runs outlive it. Here the only state is one child process, so a restart has none to mend.
"""

import os
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import DeploymentFilter, FlowRunFilter
from prefect.client.schemas.objects import FlowRun, StateType
from prefect.client.schemas.responses import SetStateStatus
from prefect.exceptions import ObjectNotFound
from prefect.states import Cancelled, Crashed, Pending, State

from lmstore.flows import run_process

_UNDER_WAY = [StateType.PENDING, StateType.RUNNING, StateType.CANCELLING]


class Runner:
    """Call `poll` again and again, and `stop` at the end.

    `after_run` is called when a run has ended, with the reason if it could not say so itself.
    """

    def __init__(
        self,
        client: SyncPrefectClient,
        deployment_id: UUID,
        environment: dict[str, str],
        after_run: Callable[[str | None], None],
    ) -> None:
        self._client, self._deployment_id, self._environment = client, deployment_id, environment
        self._after_run = after_run
        self._process: subprocess.Popen[bytes] | None = None
        self._run_id: UUID | None = None

    def poll(self) -> None:
        """Settles the runs that have ended, and starts or cancels those that are due."""
        reason = "a run did not finish, because `lmstore serve` or its server was killed"
        if self._process and (code := self._process.poll()) is not None:
            self.stop()
            reason = f"a run did not finish: its process ended with code {code}"
            self._after_run(None)
        for run in self.under_way():
            if run.state_type == StateType.CANCELLING:
                if run.id == self._run_id:
                    self.stop()
                self.settle(run.id, Cancelled())
            elif run.id != self._run_id:
                self.settle(run.id, Crashed(message=reason))
                self._after_run(reason)
        due = self._client.get_scheduled_flow_runs_for_deployments(
            [self._deployment_id], scheduled_before=datetime.now(UTC)
        )
        for each in due:
            if self._process:
                self.settle(each.id, Cancelled(message="An earlier run was still going"))
            else:
                self._start(each.id)

    def under_way(self) -> list[FlowRun]:
        """The runs that the server takes to have started, and not to have ended."""
        return self._client.read_flow_runs(
            deployment_filter=DeploymentFilter.model_validate(
                {"id": {"any_": [self._deployment_id]}}
            ),
            flow_run_filter=FlowRunFilter.model_validate({"state": {"type": {"any_": _UNDER_WAY}}}),
        )

    def settle(self, run_id: UUID, state: State) -> None:
        """Gives a run its last state, unless it has been deleted."""
        with suppress(ObjectNotFound):
            self._client.set_flow_run_state(run_id, state, force=True)

    def stop(self) -> None:
        """Ends the run that is going, and all that it started. It needs no server."""
        if self._process:
            with suppress(subprocess.TimeoutExpired):
                self._process.communicate(timeout=run_process.GRACE_SECONDS)
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
        self._process = self._run_id = None

    def _start(self, run_id: UUID) -> None:
        if self._client.set_flow_run_state(run_id, Pending()).status == SetStateStatus.ACCEPT:
            self._run_id = run_id
            self._process = subprocess.Popen(
                [sys.executable, "-P", Path(run_process.__file__), str(run_id)],
                stdin=subprocess.PIPE,
                env={**self._environment, "PREFECT__FLOW_RUN_ID": str(run_id)},
                start_new_session=True,
            )
