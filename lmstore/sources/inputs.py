"""What a user names to be read."""

import os
import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from itertools import chain
from typing import Any, Self, Unpack

from lmstore.errors import UsageError, check_choice, check_range
from lmstore.options import SourceOptions, chosen, options_in
from lmstore.readers.decoding import checked_encoding
from lmstore.readers.formats import FORMAT_NAMES, Reading, format_named
from lmstore.schema import SPLITS
from lmstore.sources.addresses import local_path, without_secrets


class Input:
    """A file, folder, archive or URL, `-` for standard input, or `texts`; and how to read it.

    `texts` are strings, records, a data frame or an Arrow table.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] = "",
        texts: Any = None,
        split: str | None = None,
        **options: Unpack[SourceOptions],
    ) -> None:
        for name in options:
            check_choice("option", name, options_in(SourceOptions))
        if split is not None:
            check_choice("split", split, SPLITS)
        self.path, self.texts, self.split = local_path(os.fspath(path)), texts, split
        self.options = _checked(chosen(SourceOptions, options))
        self.label = ""
        """For text that had no path, and was copied to a temporary file: what it was."""

    def __repr__(self) -> str:
        where = repr(without_secrets(self.path)) if self.texts is None else "texts=..."
        return f"Input({where}, split={self.split!r})"

    def changed(self, **attributes: Any) -> Self:
        copy = object.__new__(type(self))
        vars(copy).update(vars(self), **attributes)
        return copy

    @property
    def asks_nothing(self) -> bool:
        """Whether it leaves a stored source's split and reading as they are."""
        return self.split is None and len(self.options) <= ("glob" in self.options)

    def takes(self, inner_path: str) -> bool:
        """Whether a file at this path within a folder or an archive passes `glob`."""
        return fits(inner_path, self.options.get("glob", ""))

    def reading(self, otherwise: Reading) -> Reading:
        """How to read one of its files. What the options leave open stays as in `otherwise`."""
        given = {name: value for name, value in self.options.items() if name in Reading._fields}
        if named := self.options.get("input_format"):
            given |= {"format": named, "format_given": True}
        if not format_named(given.get("format", otherwise.format)).has_records:
            given = {name: given[name] for name in given.keys() - _FOR_RECORDS}
        return otherwise._replace(**given)


_FOR_RECORDS = {"text_field", "id_field", "strip_html", "no_header"}


def fits(inner_path: str, glob: str) -> bool:
    # `*` crosses folders, so `**/` need only be able to match nothing.
    return not glob or any(
        fnmatchcase(name, each)
        for each in (glob, glob.replace("**/", ""))
        for name in (inner_path, inner_path.rpartition("/")[2])
    )


def inputs_of(given: Any, split: str | None, options: Mapping[str, Any]) -> list[Input]:
    """From a path, an Input, a frame or a list of these; or from a list of records."""
    is_one = isinstance(given, str | os.PathLike | Input) or hasattr(given, "__arrow_c_stream__")
    if isinstance(given, Mapping) or not (is_one or hasattr(given, "__iter__")):
        raise UsageError(
            f"expected paths, records, a data frame or an Arrow table, not {type(given).__name__}"
        )
    items: Iterator[Any] = iter([given] if is_one else given)
    inputs = []
    for item in items:
        if isinstance(item, Input):
            inputs.append(
                Input(item.path, item.texts, item.split or split, **options | item.options)
            )
            inputs[-1].label = item.label
        elif isinstance(item, str | os.PathLike):
            inputs.append(Input(item, split=split, **options))
        else:
            texts = chain([item], items) if isinstance(item, Mapping) else item
            inputs.append(Input(texts=texts, split=split, **options))
            if texts is not item:
                break
    return inputs


def _checked(options: dict[str, Any]) -> Any:
    if "input_format" in options:
        check_choice("input format", options["input_format"], FORMAT_NAMES)
    if "encoding" in options:
        options["encoding"] = checked_encoding(options["encoding"])
    if "text_field" in options:
        options["text_field"] = str(options["text_field"])
    if "max_bad_records" in options:
        check_range("max_bad_records", options["max_bad_records"], 0)
    try:
        if (pattern := options.get("path_pattern")) and not re.compile(pattern).groupindex:
            raise re.error("it has no named group")
    except re.error as error:
        example = r"(?P<year>\d{4})"
        raise UsageError(f"the path pattern must be like {example}, but {error}") from error
    return options
