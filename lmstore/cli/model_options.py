"""The groups of options that the model commands share, and the text files that they read."""

import inspect
import sys
from collections.abc import Callable, Iterator
from functools import wraps
from typing import Annotated, Any

from typer import Option

from lmstore.cli import app as shared
from lmstore.cli.terminal import note, showing_progress
from lmstore.errors import LmstoreError, UnreadableSource

Command = Callable[..., None]
Options = dict[str, Any]

CHOICE = {
    "order": Annotated[int | None, Option(help="[default: the store's]")],
    "smoothing": Annotated[
        str | None,
        Option(
            help="kneser_ney (default), witten_bell, absolute, katz, jelinek_mercer, laplace, mle "
            "or stupid_backoff."
        ),
    ],
}
PARAMETERS = {
    "k": Annotated[float | None, Option(help="laplace: what to add to each count. [default: 1]")],
    "discount": Annotated[float | None, Option(help="kneser_ney, absolute: one fixed discount.")],
    "weights": Annotated[
        str | None,
        Option(help="jelinek_mercer: one for each order, unigrams first. [default: fitted on dev]"),
    ],
    "alpha": Annotated[
        float | None, Option(help="stupid_backoff: the back-off factor. [default: 0.4]")
    ],
}
VOCABULARY = {
    "min_count": Annotated[int | None, Option(help="Train rarer words as <unk>.")],
    "vocabulary_size": Annotated[int | None, Option(help="Keep only this many words.")],
    "vocabulary": Annotated[
        str | None, Option(metavar="FILE", help="Keep only the words in this file.")
    ],
}
TEXT = {
    "pretokenized": shared.Pretokenized,
    "segment": shared.Segment,
    "tokenizer": shared.Tokenizer,
    "language": shared.Language,
    "lowercase": shared.Lowercase,
    "no_punctuation": shared.NoPunctuation,
    "normalize": shared.Normalize,
}
BUDGET = {"memory": shared.Memory, "threads": shared.Threads}
STORE_MODEL = CHOICE | PARAMETERS | VOCABULARY | BUDGET


def with_options(group: dict[str, Any]) -> Callable[[Command], Command]:
    """Gives a command a group of options. It gets those that were set as its first argument."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def collect(**arguments: Any) -> None:
            options = {name: value for name in group if (value := arguments.pop(name)) is not None}
            if "vocabulary" in options:
                options["vocabulary"] = list(lines_of(options["vocabulary"]))
            with showing_progress():
                command(options, **arguments)

        _, *own = inspect.signature(command).parameters.values()
        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
            for name, kind in group.items()
        ]
        collect.__signature__ = inspect.Signature(own + added)  # type: ignore[attr-defined]
        collect.__annotations__ = {each.name: each.annotation for each in own + added}
        return collect

    return decorate


def lines_of(path: str, encoding: str = "utf-8") -> Iterator[str]:
    from lmstore.reading.decoding import checked_encoding, decoded, lines, open_text, readable

    encoding = checked_encoding(encoding)
    if path == "-" and sys.stdin.isatty():
        note("Type lines of text, then press Ctrl-D.")
    try:
        with (
            readable(path, "text"),
            decoded(sys.stdin.buffer, encoding)
            if path == "-"
            else open_text(path, encoding) as file,
        ):
            yield from lines(file)
    except UnreadableSource as error:
        raise LmstoreError(f"{'standard input' if path == '-' else path}: {error}") from error
