"""Commands that run a pipeline through Prefect."""

import logging
import os
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lmstore.cli.app import app, opened
from lmstore.cli.ingesting import print_summary
from lmstore.cli.options import PATH, quiet_flag, row_format, store_path
from lmstore.cli.rows import Format, print_records, print_relation
from lmstore.cli.terminal import end_progress, note, showing_progress
from lmstore.display import readable
from lmstore.errors import LmstoreError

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
        _run_flow(pipeline, force=False, quiet=False)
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
@click.option("--force", is_flag=True, help="Publish the batch although a check fails.")
@quiet_flag
@row_format
def run(pipeline: Path, force: bool, quiet: bool, format: Format) -> None:
    """Run a pipeline file once, through Prefect."""
    from lmstore.cli.experimenting import print_runs
    from lmstore.ingestion.request import SourcesRejected

    try:
        outcome = _run_flow(pipeline, force, quiet)
    except SourcesRejected as error:
        print_summary(error.summary, format, quiet)
        raise
    print_summary(outcome.summary, format, quiet)
    if format == Format.TABLE:
        _print_tables([outcome.digest.row()] if outcome.digest else [], outcome.evaluation)
        if outcome.run:
            print()
            print_runs(outcome.store, [outcome.run.run_id], format)


@app.command(epilog="Example: lmstore serve pipeline.toml")
@pipeline_file
def serve(pipeline: Path) -> None:
    """Run a pipeline file on its schedule, until stopped."""
    os.environ.setdefault("DO_NOT_TRACK", "1")
    with suppress(KeyboardInterrupt):
        from lmstore.flows.serving import serve

        serve(pipeline, lambda line: print(line, flush=True))


@app.command(epilog="Example: lmstore status news.duckdb --max-age 26h")
@store_path
@click.option("--max-age", help="Fail if the last change is older than this, such as 26h or 7d.")
@row_format
def status(store: Path, max_age: str | None, format: Format) -> None:
    """Show the last change, rejections and latest batches."""
    from lmstore.monitoring.status import status

    found = status(store, max_age)
    lists = {"failures": found.failures, "rejections": found.rejections, "batches": found.batches}
    print_records([found.row() | (lists if format == Format.JSON else {})], format)
    if format == Format.TABLE:
        _print_tables(found.rejections, found.batches)
        for failure in found.failures:
            name, time = readable(failure["pipeline"]), readable(failure["failed_at"])
            print(f"\nThe last run of {name} failed, at {time} UTC:")
            print(*map(readable, failure["reason"].splitlines()), sep="\n")
    if found.problems:
        raise LmstoreError("; ".join(found.problems))


def _print_tables(*tables: list[dict[str, Any]]) -> None:
    for rows in filter(None, tables):
        print()
        print_records(rows, Format.TABLE)


class _Warnings(logging.Handler):
    """A flow's errors come back as exceptions, but its warnings are only in its log."""

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno == logging.WARNING:
            _warn(record.getMessage())


def _warn(text: str) -> None:
    note(f"warning: {text}")


def _run_flow(pipeline: Path, force: bool, quiet: bool) -> "Outcome":
    from lmstore.pipeline import load_alerts, load_pipeline

    os.environ.setdefault("DO_NOT_TRACK", "1")
    # The logs still reach the server. Here, the command prints the results and any error itself.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    with showing_progress(quiet, "Starting Prefect"), ExitStack() as started:
        # Once it has started, the flow reports its own failures.
        with load_alerts(pipeline, _warn).on_failure():
            load_pipeline(pipeline)
            from lmstore.flows import pipeline_flow
            from lmstore.flows.server import prefect_server

            started.enter_context(prefect_server())
        for name in ("prefect.flow_runs", "prefect.task_runs"):
            logging.getLogger(name).addHandler(_Warnings())
        return pipeline_flow(os.path.abspath(pipeline), force)
