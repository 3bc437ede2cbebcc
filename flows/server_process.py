"""The process of an embedded Prefect server: a script that stops when its input closes.

So it cannot outlive the process that started it, however that one ends.
"""

import os
import socket
import sys
import threading
import time

import uvicorn
from filelock import FileLock
from prefect.server.api.server import create_app
from prefect.settings import get_current_settings

_GRACE_SECONDS = 5
_LINGER_SECONDS = 15


class _Server(uvicorn.Server):
    def handle_exit(self, *_: object) -> None:
        """A service manager signals every process at once, and the others need this one to stop."""
        threading.Timer(_LINGER_SECONDS, os._exit, [0]).start()


def main(listener: socket.socket, scheduling: bool) -> None:
    app = create_app(ephemeral=not scheduling, final=True)
    server = _Server(uvicorn.Config(app, log_level="error", timeout_graceful_shutdown=1))
    # Servers that start together would all migrate the same database.
    starting = FileLock(get_current_settings().home / "lmstore-start.lock", thread_local=False)

    def watch() -> None:
        sys.stdin.read()
        server.should_exit = True
        time.sleep(_GRACE_SECONDS)
        os._exit(0)

    def release_when_started() -> None:
        while not server.started:
            time.sleep(0.02)
        starting.release()

    threading.Thread(target=watch, daemon=True).start()
    starting.acquire()
    threading.Thread(target=release_when_started, daemon=True).start()
    server.run([listener])
    os._exit(0)


if __name__ == "__main__":
    main(socket.socket(fileno=int(sys.argv[1])), scheduling=sys.argv[2] == "True")
