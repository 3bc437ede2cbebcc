"""The command line. Each command parses, calls the library, and prints."""

import gc
import sys
from importlib import import_module

from lmstore.cli.tuning import tune_own_process


def main() -> None:
    tune_own_process()
    # Importing a module registers its commands.
    for module in (
        "ingesting",
        "pipelines",
        "querying",
        "scoring",
        "modelling",
        "experimenting",
        "analysing",
    ):
        import_module(f"lmstore.cli.{module}")
    from lmstore.cli.app import app
    from lmstore.cli.failures import explained, unwind_when_stopped

    for stream, errors in ((sys.stdout, "replace"), (sys.stderr, "backslashreplace")):
        stream.reconfigure(encoding="utf-8", errors=errors)  # type: ignore[union-attr]
    unwind_when_stopped()
    with explained():
        try:
            app(prog_name="lmstore")
        finally:
            sys.stdout.flush()
            # Spares the exit a last search for garbage: 12% of the ingest of one book.
            gc.freeze()
