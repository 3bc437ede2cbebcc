"""Text that has no path: standard input, pipes, and strings or frames held in Python."""

import os
import shutil
import uuid
from base64 import b64encode
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from lmstore.errors import UsageError
from lmstore.readers.content import Content
from lmstore.sources.found import UNSETTLED, Found
from lmstore.sources.inputs import Input

NAMED = "named://"
"""Starts the path of such text if it was given a name."""
_RECORDS_AT_ONCE = 200


def spooled(input: Input, scratch: Path) -> Input:
    """Such text copied to a file, which can be read more than once. Other inputs are unchanged."""
    copy = scratch / uuid.uuid4().hex
    if input.texts is not None:
        write_records(_records(input.texts), copy, input.options.get("text_field", "text"))
        return as_json_lines(input).changed(path=str(copy), texts=None, label="texts")
    if input.path == "-" or is_pipe(input.path):
        is_stdin = input.path == "-"
        with (
            open(0 if is_stdin else input.path, "rb", closefd=not is_stdin) as pipe,
            copy.open("wb") as file,
        ):
            shutil.copyfileobj(pipe, file)
        return input.changed(path=str(copy), label="stdin")
    return input


def spooled_file(input: Input) -> Found:
    name = input.options.get("name", "")
    content = Content(name if input.label == "stdin" else "", Content.of_file(input.path).open)
    stamp = f"{UNSETTLED}{input.label}:{os.path.getsize(input.path)}:"
    return Found(name and NAMED + name, input, content, stamp)


def as_json_lines(input: Input) -> Input:
    return input.changed(options=input.options | {"input_format": "jsonl", "encoding": "utf-8"})


def write_records(records: Iterable[Any], path: Path, text_field: str) -> None:
    """As JSON Lines. These bytes are what a store knows such text by, so they must not change."""
    from pydantic_core import PydanticSerializationError, to_json

    line_of, remaining = partial(to_json, fallback=_plain), iter(records)
    with path.open("wb") as file:
        while batch := list(islice(remaining, _RECORDS_AT_ONCE)):
            try:
                lines = list(map(line_of, batch))
            except PydanticSerializationError:
                lines = [_line_with_binary(line_of, record, text_field) for record in batch]
            file.write(b"\n".join(lines) + b"\n")


def _line_with_binary(line_of: Callable[[Any], bytes], record: Any, text_field: str) -> bytes:
    """Bytes that are not UTF-8 may be metadata, as Base64. They are never text."""
    with suppress(ValueError):
        return line_of(record)
    try:
        return line_of(_binary_as_base64(record, text_field))
    except ValueError as error:
        raise UsageError(f"a text is not valid Unicode ({error}): decode it first") from error


def _binary_as_base64(record: Any, text_field: str) -> Any:
    if not isinstance(record, Mapping):
        return record
    return {
        name: b64encode(value).decode()
        if isinstance(value, bytes) and name != text_field
        else value
        for name, value in record.items()
    }


def is_pipe(path: str) -> bool:
    return os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))


def _records(texts: Any) -> Iterable[Any]:
    import pyarrow as pa

    from lmstore.readers.columnar import records_in
    from lmstore.readers.reading import ROWS_AT_ONCE

    if isinstance(texts, str | bytes):
        return [texts]
    if hasattr(texts, "itertuples"):
        if named := [name for name in texts.index.names if name and name not in texts.columns]:
            texts = texts.reset_index(named)
        # Arrow refuses the columns of mixed types that pandas allows.
        return (
            dict(zip(map(str, texts.columns), row, strict=True))
            for row in texts.itertuples(index=False)
        )
    if isinstance(texts, pa.RecordBatchReader) or (
        hasattr(texts, "__arrow_c_stream__") and hasattr(texts, "columns")
    ):
        batches = pa.RecordBatchReader.from_stream(texts)
        return (
            row
            for batch in batches
            for start in range(0, len(batch), ROWS_AT_ONCE)
            for row in records_in(batch[start : start + ROWS_AT_ONCE])
        )
    if hasattr(texts, "to_pylist"):
        return list(texts.to_pylist())
    if isinstance(texts, Mapping) or not isinstance(texts, Iterable):
        raise UsageError(
            "texts must be strings, records, a data frame or an Arrow table, not "
            f"{type(texts).__name__}"
        )
    return texts


def _plain(value: Any) -> Any:
    """For the values that JSON has no form for."""
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    return value.tolist() if hasattr(value, "tolist") else str(value)
