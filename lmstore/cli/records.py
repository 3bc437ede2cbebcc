"""What the commands that read records share: their options, their reading and their output."""

import sys
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lmstore.cli.options import PATH, option_group
from lmstore.cli.rows import Format, print_objects, print_rows
from lmstore.cli.terminal import end_progress, note
from lmstore.options import ReadOptions

if TYPE_CHECKING:
    from lmstore.filtering.chunks import Chunk
    from lmstore.filtering.reading import Reader

READING = option_group(ReadOptions)
records_output = click.option(
    "--output",
    "-o",
    type=PATH,
    help="Write the rows to a .parquet, .jsonl or .csv file; - prints JSON Lines.",
)


def record_files(help: str) -> Any:
    return click.argument("files", nargs=-1, metavar="[FILE]...", help=help)


def reading_in(options: dict[str, Any]) -> dict[str, Any]:
    """Takes the reading options out of a command's options."""
    return {name: options.pop(name) for name in READING if name in options}


def records_of(
    files: Sequence[str], reading: dict[str, Any], quiet: bool = False
) -> "AbstractContextManager[Reader]":
    from lmstore.filtering.reading import open_records

    if "-" in files and sys.stdin.isatty():
        note("Type lines of text, then press Ctrl-D.")
    return open_records(files, reading, None if quiet else lambda text: note(f"note: {text}"))


def give(
    chunks: "Iterable[Chunk]",
    reader: "Reader",
    format: Format,
    output: Path | None = None,
    replace: bool = False,
    made_from: Sequence[Path] = (),
) -> None:
    """Writes the rows to `output`, or prints them."""
    from lmstore.filtering import writing

    if str(output) == "-":
        end_progress()
        writing.write_json_lines(chunks, sys.stdout)
    elif output:
        writing.write_records(chunks, output, replace, [*made_from, *reader.local_paths])
    elif format == Format.JSON:
        print_objects(record for chunk in chunks for record in chunk.records())
    else:
        with writing.as_rows(chunks, may_not_end=reader.is_piped) as (columns, rows):
            print_rows(columns, rows, format)
