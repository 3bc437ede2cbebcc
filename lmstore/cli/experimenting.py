"""Commands for experiments."""

from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import click

from lmstore.cli.app import app, opened
from lmstore.cli.drawing import Draw, chart_path, drawing
from lmstore.cli.options import (
    PATH,
    memory_budget,
    quiet_flag,
    replace_flag,
    row_format,
    store_path,
    thread_count,
)
from lmstore.cli.rows import Format, print_records, print_relation
from lmstore.cli.terminal import note, showing_progress
from lmstore.errors import LmstoreError, NoSuchRun


@app.command(epilog="Example: lmstore experiment news.duckdb baseline.toml --format latex")
@store_path
@click.argument("config", type=PATH, metavar="CONFIG.toml")
@chart_path
@replace_flag
@memory_budget
@thread_count
@quiet_flag
@row_format
def experiment(
    store: Path,
    config: Path,
    chart: Path | None,
    replace: bool,
    memory: str | None,
    threads: int | None,
    quiet: bool,
    format: Format,
) -> None:
    """Run a file's [experiment] table, and record the results."""
    from lmstore.experiments.runs import experiment

    with drawing(chart, replace, [store, config]) as draw:
        with showing_progress(quiet):
            run = experiment(store, config, memory, threads)
        print_runs(store, [run.run_id], format, quiet)
        _draw_runs(draw, store, [run.run_id])


@app.command(epilog="Example: lmstore runs news.duckdb 1 2 --format markdown")
@store_path
@click.argument(
    "run_ids",
    type=int,
    nargs=-1,
    metavar="[RUN_ID]...",
    help="Show these runs' results side by side.",
)
@chart_path
@replace_flag
@row_format
def runs(
    store: Path, run_ids: tuple[int, ...], chart: Path | None, replace: bool, format: Format
) -> None:
    """List the recorded experiment runs, or compare some."""
    with drawing(chart, replace, [store]) as draw:
        if run_ids:
            print_runs(store, run_ids, format)
        else:
            with opened(store) as source:
                listed = source.sql("select run_id, name, signature, started_at, seconds from runs")
                print_relation(listed, format)
        _draw_runs(draw, store, run_ids)


@app.command(epilog="Example: lmstore reproduce news.duckdb 1")
@store_path
@click.argument("run_id", type=int)
@memory_budget
@thread_count
@quiet_flag
@row_format
def reproduce(
    store: Path, run_id: int, memory: str | None, threads: int | None, quiet: bool, format: Format
) -> None:
    """Recompute a run on the text that it used, and compare."""
    from lmstore.experiments.runs import reproduce

    with showing_progress(quiet):
        rows = reproduce(store, run_id, memory, threads)
    print_records(rows, format)
    if differing := sum(not row["matches"] for row in rows):
        raise LmstoreError(
            f"{differing} of {len(rows)} results differ from the record: "
            "compare the versions in the runs view"
        )


def _draw_runs(draw: Draw, store: Path, run_ids: Sequence[int]) -> None:
    def figures(charts: ModuleType) -> Any:
        with opened(store) as source:
            return charts.experiment_figures(source, run_ids)

    draw(figures)


def print_runs(store: Path, run_ids: Sequence[int], format: Format, quiet: bool = False) -> None:
    """People get one row per model; programs get the rows of `results`."""
    from lmstore.experiments.summary import paper_rows

    with opened(store) as source:
        signatures = dict(source.sql("select run_id, signature from runs").fetchall())
        if unknown := set(run_ids) - signatures.keys():
            raise NoSuchRun(min(unknown))
        if format in (Format.TABLE, Format.MARKDOWN, Format.LATEX):
            print_records(paper_rows(source.connection, run_ids), format)
        else:
            print_relation(
                source.sql("from results where list_contains(?, run_id)", [list(run_ids)]), format
            )
    for run_id in () if quiet else run_ids:
        note(f"run {run_id}, signature {signatures[run_id]}")
