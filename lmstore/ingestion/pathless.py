"""Text that has no path: standard input, pipes, and strings or frames held in Python."""

import os
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from lmstore.errors import UsageError
from lmstore.ingestion.request import Request


def spool_pathless(request: Request, folder: str) -> Request:
    """Copies standard input, pipes and Python's texts to files, which can be read more than once.

    The inputs that come back have the kind of text, in place of the text itself, as `texts`.
    """
    inputs = []
    for number, each in enumerate(request.inputs):
        if each.texts is not None:
            path = os.path.join(folder, f"{number}.texts")
            _write_records(each.texts, path)
            each = replace(each, path=path, texts="texts", input_format="jsonl", encoding="utf-8")
        elif each.path == "-" or _is_pipe(each.path):
            path = os.path.join(folder, f"{number}.stdin")
            with (
                open(0 if each.path == "-" else each.path, "rb", closefd=each.path != "-") as pipe,
                open(path, "wb") as copy,
            ):
                shutil.copyfileobj(pipe, copy)
            each = replace(each, path=path, texts="stdin")
        inputs.append(each)
    return replace(request, inputs=inputs)


def _is_pipe(path: str) -> bool:
    return os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))


def _write_records(texts: Any, path: str) -> None:
    from pydantic_core import PydanticSerializationError, to_json

    with open(path, "wb") as file:
        for number, record in enumerate(_records(texts), 1):
            try:
                file.write(to_json(record, fallback=_plain) + b"\n")
            except PydanticSerializationError as error:
                raise UsageError(
                    f"text {number} is not valid Unicode ({error}): decode it first"
                ) from error


def _records(texts: Any) -> Iterable[Any]:
    import pyarrow as pa

    from lmstore.readers.columnar import ROWS_AT_ONCE, records_in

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
