"""Commands that run a pipeline through Prefect."""

import os
import signal
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lmstore.cli.app import app, opened
from lmstore.cli.ingesting import print_summary
from lmstore.cli.options import (
    PATH,
    quiet_flag,
    row_format,
)
from lmstore.cli.rows import Format, print_records, print_relation
from lmstore.cli.terminal import end_progress, showing_progress

if TYPE_CHECKING:
    from lmstore.flows.pipeline import Outcome

pipeline_file = click.argument("pipeline", type=PATH, metavar="PIPELINE.toml")


@app.command(epilog="Example: lmstore demo")
@click.argument("store", type=PATH, default="demo.duckdb")
def demo(store: Path) -> None:
    """Run the pipeline flow on built-in text, and show the store."""
    import shlex

    from lmstore.demo import TOUR, prepared_demo

    with prepared_demo(store) as (pipeline, report):
        _run_flow(pipeline, quiet=False)
    with opened(store) as demo_store:
        for title, query in TOUR.items():
            end_progress()
            print(f"\n{title}\n")
            print_relation(demo_store.sql(query), Format.TABLE)
    name = shlex.quote(str(store))
    print(f"\nThe store is {store}, and its report is {report}. Try next:\n")
    print(f"  lmstore predict {name} 'the value of'")
    print(f"  lmstore generate {name} --count 3 --seed 1")
    print(f"  lmstore sql {name} \"from bigrams where w1 = 'yield' order by count desc\"")
    print("  lmstore ingest mine.duckdb YOUR_FOLDER")


@app.command(epilog="Example: lmstore run pipeline.toml")
@pipeline_file
@quiet_flag
@row_format
def run(pipeline: Path, quiet: bool, format: Format) -> None:
    """Run a pipeline file once, through Prefect."""
    from lmstore.cli.experimenting import print_runs
    from lmstore.ingestion.request import SourcesRejected
    from lmstore.pipeline import load_pipeline

    store = Path(load_pipeline(pipeline).store)
    try:
        outcome = _run_flow(pipeline, quiet)
    except SourcesRejected as error:
        print_summary(error.summary, format, quiet)
        raise
    print_summary(outcome.summary, format, quiet)
    if format == Format.TABLE and outcome.evaluation:
        print()
        print_records(outcome.evaluation, format)
    if format == Format.TABLE and outcome.run:
        print()
        print_runs(store, [outcome.run.run_id], format)


@app.command(epilog="Example: lmstore serve pipeline.toml")
@pipeline_file
def serve(pipeline: Path) -> None:
    """Run a pipeline file on its schedule, until stopped."""
    os.environ.setdefault("DO_NOT_TRACK", "1")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        from lmstore.flows.serving import serve

        serve(pipeline, lambda line: print(line, flush=True))


def _run_flow(pipeline: Path, quiet: bool) -> "Outcome":
    os.environ.setdefault("DO_NOT_TRACK", "1")
    # The logs still reach the server. Here, the command prints the results and any error itself.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    with showing_progress(quiet, "Starting Prefect"):
        from lmstore.flows import pipeline_flow

        return pipeline_flow(os.path.abspath(pipeline))
