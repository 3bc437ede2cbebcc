"""The command line. Each command parses, calls the library, and prints."""

import os
import sys
from importlib import import_module

from lmstore.runtime.tuning import tune_own_process


def main() -> None:
    tune_own_process()
    # Importing a module registers its commands, in the order that the help lists them.
    for module in ("ingesting", "pipelines", "querying", "modelling", "experimenting", "analysing"):
        import_module(f"lmstore.cli.{module}")
    from lmstore.cli.app import app
    from lmstore.cli.failures import explained

    for stream, errors in ((sys.stdout, "replace"), (sys.stderr, "backslashreplace")):
        stream.reconfigure(encoding="utf-8", errors=errors)  # type: ignore[union-attr]
    try:
        with explained():
            app(prog_name="lmstore")
    except SystemExit as done:
        if "prefect" in sys.modules or not isinstance(done.code, int):
            raise
        # All files are closed by now, and unloading the libraries takes as long as a small query.
        with explained():
            sys.stdout.flush()
        os._exit(done.code)
