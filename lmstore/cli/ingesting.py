"""Commands that fill and maintain a store."""

import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option

from lmstore.cli.app import (
    Format,
    Language,
    Lowercase,
    Memory,
    NoPunctuation,
    Normalize,
    Pretokenized,
    Quiet,
    RowFormat,
    Segment,
    StorePath,
    Threads,
    Tokenizer,
    app,
    opened,
)
from lmstore.cli.rows import print_records, print_relation
from lmstore.cli.terminal import end_progress, note, showing_progress
from lmstore.errors import LmstoreError

if TYPE_CHECKING:
    from lmstore.flows.pipeline import Outcome
    from lmstore.ingestion.request import Summary

PipelineFile = Annotated[Path, Argument(metavar="PIPELINE.toml", readable=False)]
HeldOut = Annotated[
    list[str] | None, Option(metavar="PATH", help="Put this wholly in the split; repeatable.")
]
Wait = Annotated[
    float, Option(help="Seconds to wait for a client that holds the store read-write.")
]


@app.command(epilog="Example: lmstore demo")
def demo(store: StorePath = Path("demo.duckdb")) -> None:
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


@app.command(epilog="Example: lmstore ingest news.duckdb incoming/ --test heldout.txt --lowercase")
def ingest(
    context: Context,
    store: StorePath,
    paths: Annotated[
        list[str] | None,
        Argument(metavar="[PATH]...", help="Files, folders, or - for standard input."),
    ] = None,
    train: HeldOut = None,
    dev: HeldOut = None,
    test: HeldOut = None,
    order: Annotated[
        int | None, Option(help="The longest n-gram, from 1 to 10. [default: 3]")
    ] = None,
    pretokenized: Pretokenized = None,
    segment: Segment = None,
    tokenizer: Tokenizer = None,
    language: Language = None,
    abbreviations: Annotated[
        str | None, Option(help="More abbreviations, such as approx,Bldg.")
    ] = None,
    lowercase: Lowercase = None,
    no_punctuation: NoPunctuation = None,
    normalize: Normalize = None,
    ratios: Annotated[
        str | None, Option(help="Shares of train, dev and test. [default: 80,10,10]")
    ] = None,
    split_by: Annotated[str | None, Option(help="sentence (default) or document.")] = None,
    seed: Annotated[int | None, Option(help="The seed of the split hash. [default: 0]")] = None,
    encoding: Annotated[str | None, Option(help="[default: utf-8]")] = None,
    input_format: Annotated[
        str | None,
        Option(help="text, jsonl, json, csv, tsv, parquet or conllu. [default: by extension]"),
    ] = None,
    text_field: Annotated[
        str | None, Option(help="The field of a record that holds its text. [default: text]")
    ] = None,
    path_pattern: Annotated[
        str | None, Option(help=r"Metadata from paths, such as '(?P<year>\d{4})'.")
    ] = None,
    glob: Annotated[
        str | None, Option(help="In folders, take only files like this, such as '*.txt'.")
    ] = None,
    sync: Annotated[
        bool, Option("--sync", help="Remove sources that are gone from the named folders.")
    ] = False,
    append: Annotated[
        bool, Option("--append", help="Keep the earlier version of a changed file too.")
    ] = False,
    dedupe: Annotated[bool, Option("--dedupe", help="Skip repeated documents.")] = False,
    memory: Memory = None,
    threads: Threads = None,
    wait: Wait = 30,
    quiet: Quiet = False,
    format: RowFormat = Format.TABLE,
) -> None:
    """Add text to a store, creating it if need be."""
    from lmstore.ingestion.job import ingest
    from lmstore.ingestion.request import SourcesRejected

    options = {
        name: value
        for name, value in context.params.items()
        if name not in ("store", "paths", "quiet", "format")
    }
    try:
        with showing_progress(quiet, "Looking for changes"):
            summary = ingest(store, paths or (), **options)
    except SourcesRejected as error:
        _print_summary(error.summary, format, quiet)
        raise
    _print_summary(summary, format, quiet)


@app.command(epilog="Example: lmstore run pipeline.toml")
def run(pipeline: PipelineFile, quiet: Quiet = False, format: RowFormat = Format.TABLE) -> None:
    """Run a pipeline file once, through Prefect."""
    from lmstore.cli.experimenting import print_runs
    from lmstore.ingestion.request import SourcesRejected
    from lmstore.pipeline import load_pipeline

    store = Path(load_pipeline(pipeline).store)
    try:
        outcome = _run_flow(pipeline, quiet)
    except SourcesRejected as error:
        _print_summary(error.summary, format, quiet)
        raise
    _print_summary(outcome.summary, format, quiet)
    if format == Format.TABLE and outcome.evaluation:
        print()
        print_records(outcome.evaluation, format)
    if format == Format.TABLE and outcome.run:
        print()
        print_runs(store, [outcome.run.run_id], format)


@app.command(epilog="Example: lmstore serve pipeline.toml")
def serve(pipeline: PipelineFile) -> None:
    """Run a pipeline file on its schedule, until stopped."""
    os.environ.setdefault("DO_NOT_TRACK", "1")
    with suppress(KeyboardInterrupt):
        from lmstore.flows.serving import serve

        serve(pipeline, lambda line: print(line, flush=True))


@app.command(epilog="Example: lmstore remove news.duckdb incoming/2025")
def remove(
    store: StorePath,
    sources: Annotated[
        list[str],
        Argument(metavar="SOURCE...", help="Files, folders, or names from the sources view."),
    ],
    wait: Wait = 30,
    format: RowFormat = Format.TABLE,
) -> None:
    """Take sources out of a store."""
    from lmstore.ingestion.job import remove

    with showing_progress():
        summary = remove(store, sources, wait)
    _print_summary(summary, format, quiet=False)


@app.command(epilog="Example: lmstore check news.duckdb")
def check(
    store: StorePath,
    memory: Memory = None,
    threads: Threads = None,
    format: RowFormat = Format.TABLE,
) -> None:
    """Verify a store against a recount of its token stream."""
    with opened(store, memory, threads) as checked:
        if problems := checked.check():
            raise LmstoreError(
                f"{store} is damaged ({'; '.join(problems)}): "
                "restore a copy, or ingest into a new store"
            )
    print_records([{"store": str(store), "status": "ok"}], format)


def _run_flow(pipeline: Path, quiet: bool) -> "Outcome":
    os.environ.setdefault("DO_NOT_TRACK", "1")
    # The logs still reach the server. Here, the command prints the results and any error itself.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    with showing_progress(quiet, "Starting Prefect"):
        from lmstore.flows import pipeline_flow

        return pipeline_flow(os.path.abspath(pipeline))


def _print_summary(summary: "Summary", format: Format, quiet: bool) -> None:
    print_records([summary.row()], format)
    for text in () if quiet else summary.notes:
        note(f"note: {text}")
