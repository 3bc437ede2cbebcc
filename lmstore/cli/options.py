"""The arguments and options that many commands share."""

from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any, get_args

import click

from lmstore.cli.rows import Format
from lmstore.options import DEFAULT_WAIT, BudgetOptions, TextOptions, options_in
from lmstore.settings import Settings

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
replace_flag = click.option("--replace", is_flag=True, help="Overwrite the output file.")
quiet_flag = click.option("--quiet", "-q", is_flag=True, help="Show no progress and no notes.")


def option_group(group: type, show_defaults: bool = True) -> dict[str, Parameter]:
    """A group from lmstore.options, for the command line. Each is None unless given."""
    parameters: dict[str, Parameter] = {}
    for name, option in options_in(group).items():
        kind = get_args(option.type)[0]
        form = {"is_flag": True} if kind is bool else {"type": kind}
        default = show_defaults and _DEFAULTS.get(name)
        help = (
            f"{option.help} [default: {default}]" if default and kind is not bool else option.help
        )
        parameters[name] = click.option(
            f"--{name.replace('_', '-')}", default=None, help=help, **form
        )
    return parameters


_DEFAULTS = Settings().rows() | {"wait": f"{DEFAULT_WAIT:g}"}
TEXT = option_group(TextOptions)
memory_budget, thread_count = option_group(BudgetOptions).values()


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
