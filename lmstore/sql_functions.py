"""The SQL functions that are written in Python, and so exist only on lmstore's own connections."""

import re

from duckdb import DuckDBPyConnection

from lmstore.settings import Settings
from lmstore.storage.connection import value

_DEFINED = "select count(*) from duckdb_functions() where function_name = 'tokenize'"


def define_functions(
    connection: DuckDBPyConnection, settings: Settings, query: str | None = None
) -> None:
    """Defines `tokenize(text)` for all sessions. With a `query`, only if that may call it.

    It waits to be needed because it loads NumPy and Arrow, which most queries do without.
    """
    if query is not None and not re.search(r"\btokenize\b", query, re.I):
        return
    if value(connection, _DEFINED):
        return

    import numpy as np
    import pyarrow as pa
    from duckdb.func import PythonUDFType

    from lmstore.runtime.arrays import as_lists, offsets_of
    from lmstore.text.tokenizer import batch_of, tokenize

    def tokens(texts: pa.ChunkedArray) -> pa.ListArray:
        sentences = tokenize(batch_of(texts.to_pylist()), settings)
        lengths = np.bincount(sentences.documents, np.diff(sentences.offsets), len(texts))
        return as_lists(sentences.types.take(sentences.ids), offsets_of(lengths.astype(np.int64)))

    connection.create_function(
        "tokenize", tokens, ["varchar"], "varchar[]", type=PythonUDFType.ARROW
    )
