"""Serves the explorer on loopback, from a thread of its own."""

import os
import secrets
import socket
import threading
from pathlib import Path
from typing import Self

import uvicorn

from lmstore.errors import LmstoreError, check_range
from lmstore.explorer.app import create_app
from lmstore.explorer.snapshots import Snapshots

_HOST = "127.0.0.1"


class Explorer:
    """A running explorer. `url` is its address, with the token that every request needs."""

    def __init__(self, snapshots: Snapshots, listener: socket.socket) -> None:
        token, port = secrets.token_urlsafe(24), listener.getsockname()[1]
        self.url = f"http://{_HOST}:{port}/?token={token}"
        self._snapshots = snapshots
        # An access log would hold the token and all that was looked up.
        config = uvicorn.Config(
            create_app(snapshots, token),
            log_config=None,
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<lmstore explorer of {self._snapshots.path} at {self.url}>"

    def wait(self) -> None:
        """Returns when the explorer has been closed."""
        self._thread.join()

    def close(self) -> None:
        """Cancels the requests in hand, and stops serving."""
        self._snapshots.is_closing = self._server.should_exit = True
        self.wait()
        self._snapshots.close()


def explore(
    store: str | os.PathLike[str],
    port: int = 0,
    memory: str | int | None = None,
    threads: int | None = None,
) -> Explorer:
    """Starts the explorer in the background, on any free port by default. Open its `url`."""
    check_range("port", port, 0, 65535)
    snapshots = Snapshots(Path(store), memory, threads)
    try:
        listener = socket.create_server((_HOST, port))
    except OSError as error:
        snapshots.close()
        raise LmstoreError(
            f"cannot listen on port {port} ({os.strerror(error.errno or 0)}): name another with "
            "--port, or leave it out"
        ) from error
    return Explorer(snapshots, listener)
