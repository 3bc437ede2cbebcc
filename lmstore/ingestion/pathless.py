"""Text that has no path: standard input, pipes, and strings or frames held in Python."""

import os
import shutil
from dataclasses import replace
from typing import Any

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
    import pyarrow as pa
    from pydantic_core import to_json

    if isinstance(texts, str):
        texts = [texts]
    elif hasattr(texts, "__arrow_c_stream__") and hasattr(texts, "columns"):
        table = pa.table(texts)
        table = table.drop_columns(
            [name for name in table.column_names if name.startswith("__index_level_")]
        )
        texts = (record for batch in table.to_batches(10_000) for record in batch.to_pylist())
    elif hasattr(texts, "to_pylist"):
        texts = texts.to_pylist()
    with open(path, "wb") as file:
        file.writelines(
            to_json(record, bytes_mode="base64", fallback=str) + b"\n" for record in texts
        )
