"""The process of one served run: Prefect's engine, in a script that stops when its input closes.

So neither it nor its Dask workers can outlive `serve`, however that one ends.
"""

import logging
import os
import runpy
import signal
import sys
import threading
import time

GRACE_SECONDS = 8


def stop_when_input_closes() -> None:
    os.read(sys.stdin.fileno(), 1)
    # The engine would answer with tracebacks, while `serve` says in one line why it stopped.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(GRACE_SECONDS)
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    threading.Thread(target=stop_when_input_closes, daemon=True).start()
    # These print tracebacks the moment that the server goes, which `serve` reports itself.
    for name in ("prefect.FlowRunSuspendingObserver", "prefect.events.clients"):
        logging.getLogger(name).addFilter(lambda record: record.levelno > logging.WARNING)
    runpy.run_module("prefect.engine", run_name="__main__")
