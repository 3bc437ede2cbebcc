"""The groups of options that the model commands share, and the text files that they read."""

import sys
from collections.abc import Iterator
from functools import wraps
from typing import Any

import click

from lmstore.cli.options import PATH, Command, Parameter, all_of, memory_budget, thread_count
from lmstore.cli.terminal import note, showing_progress
from lmstore.errors import LmstoreError, UnreadableSource
from lmstore.schema.methods import DEFAULT_SMOOTHING, Method, methods, parameter_users

Options = dict[str, Any]

model_path = click.argument("model", type=PATH, help="A store, an ARPA file or a .lm file.")


def _parameter_option(name: str, users: list[Method]) -> Parameter:
    """One option for all the methods that have a parameter of this name."""
    names_by_help: dict[str, list[str]] = {}
    for method in users:
        declared = method.parameters[name]
        default = "" if declared.default is None else f" [default: {declared.default}]"
        names_by_help.setdefault(declared.help + default, []).append(method.name)
    return click.option(
        f"--{name.replace('_', '-')}",
        name,
        type=str if users[0].parameters[name].is_list else float,
        help=" ".join(f"{', '.join(names)}: {text}" for text, names in names_by_help.items()),
    )


CHOICE: dict[str, Parameter] = {
    "order": click.option("--order", type=int, help="[default: the store's]"),
    "smoothing": click.option(
        "--smoothing", help=f"{', '.join(methods())}. [default: {DEFAULT_SMOOTHING}]"
    ),
}
PARAMETERS = {name: _parameter_option(name, users) for name, users in parameter_users().items()}
VOCABULARY: dict[str, Parameter] = {
    "min_count": click.option("--min-count", type=int, help="Train rarer words as <unk>."),
    "vocabulary_size": click.option(
        "--vocabulary-size", type=int, help="Keep only this many words."
    ),
    "vocabulary": click.option(
        "--vocabulary", metavar="FILE", help="Keep only the words in this file."
    ),
}
BUDGET: dict[str, Parameter] = {"memory": memory_budget, "threads": thread_count}
STORE_MODEL = CHOICE | PARAMETERS | VOCABULARY | BUDGET


def with_options(group: dict[str, Parameter]) -> Parameter:
    """Gives a command a group of options. It gets those that were set as its first argument."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def collect(**arguments: Any) -> None:
            options = {name: value for name in group if (value := arguments.pop(name)) is not None}
            if "vocabulary" in options:
                options["vocabulary"] = list(_lines_of(options["vocabulary"]))
            with showing_progress():
                command(options, **arguments)

        return all_of(group)(collect)

    return decorate


def _lines_of(path: str) -> Iterator[str]:
    from lmstore.readers.decoding import decoded, lines, open_text, readable

    if path == "-" and sys.stdin.isatty():
        note("Type lines of text, then press Ctrl-D.")
    try:
        with (
            readable(path, "text"),
            decoded(sys.stdin.buffer, "utf-8") if path == "-" else open_text(path, "utf-8") as file,
        ):
            yield from lines(file)
    except UnreadableSource as error:
        raise LmstoreError(f"{'standard input' if path == '-' else path}: {error}") from error
