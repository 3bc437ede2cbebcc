"""The arguments and options that many commands share."""

from collections.abc import Callable
from functools import partial, reduce
from pathlib import Path
from typing import Any

import click

from lmstore.cli.rows import Format

Command = Callable[..., Any]
Parameter = Callable[[Command], Command]

PATH = click.Path(readable=False, path_type=Path)
"""Unchecked, since the library's own errors say more."""

store_path = click.argument("store", type=PATH, help="The store's DuckDB file.")
row_format = click.option(
    "--format",
    type=click.Choice(Format, case_sensitive=False),
    default="table",
    help="How to print the rows.",
)
one_split = click.option("--split", default="all", help="train, dev, test or all.")
memory_budget = click.option("--memory", help="A budget such as 2GB. [default: half the machine's]")
thread_count = click.option("--threads", type=int, help="[default: every core]")
replace_flag = click.option("--replace", is_flag=True, help="Overwrite the output file.")
quiet_flag = click.option("--quiet", "-q", is_flag=True, help="Show no progress and no notes.")

_setting = partial(click.option, is_flag=True, default=None)
TEXT: dict[str, Parameter] = {
    "pretokenized": _setting("--pretokenized", help="A sentence a line, split at spaces."),
    "segment": click.option("--segment", help="sentences (default) or lines."),
    "tokenizer": click.option("--tokenizer", help="words (default), whitespace or characters."),
    "language": click.option("--language", help="A code such as de. [default: en]"),
    "lowercase": _setting("--lowercase", help="Fold case."),
    "no_punctuation": _setting("--no-punctuation", help="Drop punctuation tokens."),
    "normalize": click.option("--normalize", help="stem or lemma."),
}


def row_limit(default: int) -> Parameter:
    return click.option(
        "--limit",
        "--top",
        type=click.IntRange(0),
        default=default,
        help="The most rows to print; 0 for all.",
    )


def all_of(group: dict[str, Parameter]) -> Parameter:
    return lambda command: reduce(lambda it, add: add(it), reversed(group.values()), command)
