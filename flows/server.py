"""The Prefect server for a flow: the one that the user configured, or else an embedded one."""

import atexit
import os
import secrets
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
from prefect.client.orchestration import get_client
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.settings import (
    PREFECT_API_AUTH_STRING,
    PREFECT_API_URL,
    get_current_settings,
    temporary_settings,
)

from lmstore.errors import LmstoreError

LOOPBACK = "127.0.0.1"
_USUAL_PORT = 4200
_START_SECONDS = 300
_starting = threading.Lock()


class EmbeddedServer:
    """On loopback, with a generated password and no telemetry. It uses Prefect's usual database."""

    running: "EmbeddedServer | None" = None

    def __init__(self, scheduling: bool) -> None:
        self.log = prefect_home() / "lmstore-server.log"
        self.credentials = f"lmstore:{secrets.token_urlsafe(16)}"
        with _listener(_USUAL_PORT if scheduling else 0) as listener, self.log.open("w") as log:
            self.url = f"http://{LOOPBACK}:{listener.getsockname()[1]}"
            script = Path(__file__).with_name("server_process.py")
            self._process = subprocess.Popen(
                [sys.executable, "-P", script, str(listener.fileno()), str(scheduling)],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                pass_fds=[listener.fileno()],
                env=self._environment(scheduling),
                # Ctrl-C must reach the flow first, while there is still a server to tell.
                start_new_session=True,
            )
        atexit.register(self.stop)
        try:
            health = httpx.get(f"{self.url}/api/health", timeout=_START_SECONDS, trust_env=False)
            health.raise_for_status()
        except httpx.HTTPError as error:
            raise LmstoreError(
                f"the embedded Prefect server did not start: {self.log} says why"
            ) from error

    def ends_within(self, seconds: float) -> bool:
        """Waits that long at most for the server's process to end."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)
        return self._process.returncode is not None

    def stop(self) -> None:
        """Logs and task states are sent in the background, and arrive before the server goes."""
        if not self.ends_within(0):
            APILogWorker.drain_all()
            EventsWorker.drain_all()
        self._process.communicate()

    def _environment(self, scheduling: bool) -> dict[str, str]:
        return {
            **child_environment(),
            "DO_NOT_TRACK": "1",
            "PREFECT_API_URL": f"{self.url}/api",
            "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
            "PREFECT_SERVER_API_AUTH_STRING": self.credentials,
            "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": self.url,
            "PREFECT_SERVER_UI_API_URL": f"{self.url}/api",
            "PREFECT_SERVER_UI_ENABLED": str(scheduling),
            "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        }


@contextmanager
def prefect_server(scheduling: bool = False) -> Iterator[EmbeddedServer | None]:
    """Gives None if the user has a server. An embedded one lasts as long as the process."""
    url = get_current_settings().api.url
    _bypass_proxies(httpx.URL(url).host if url else LOOPBACK)
    if url:
        with get_client(sync_client=True) as client:
            if error := client.api_healthcheck():
                raise LmstoreError(
                    f"the Prefect server at {url} does not answer ({error}): "
                    "start it, or unset PREFECT_API_URL"
                )
        yield None
        return
    with _starting:
        server = EmbeddedServer.running = EmbeddedServer.running or EmbeddedServer(scheduling)
    with temporary_settings(
        {PREFECT_API_URL: f"{server.url}/api", PREFECT_API_AUTH_STRING: server.credentials}
    ):
        yield server


def prefect_home() -> Path:
    """Prefect's folder, made private if it is new."""
    home = get_current_settings().home
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    return home


def child_environment() -> dict[str, str]:
    """The environment in which another process has this one's Prefect settings."""
    return {**os.environ, **get_current_settings().to_environment_variables(exclude_unset=True)}


def _bypass_proxies(host: str) -> None:
    """A proxy would be sent the password of a server on loopback, and could not reach it anyway.

    Prefect's clients take proxies from the environment alone.
    """
    if host in (LOOPBACK, "localhost", "::1"):
        direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or ""
        if not {host, "*"} & set(direct.split(",")):
            os.environ["no_proxy"] = os.environ["NO_PROXY"] = f"{direct},{host}".lstrip(",")
    try:
        httpx.Client().close()
    except (ValueError, httpx.InvalidURL):
        raise LmstoreError(
            "Prefect cannot use the proxy in ALL_PROXY, HTTP_PROXY or HTTPS_PROXY: "
            "begin it with http://, https:// or socks5://, or unset it"
        ) from None


def _listener(preferred_port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, preferred_port))
    except OSError:
        return socket.create_server((LOOPBACK, 0))
