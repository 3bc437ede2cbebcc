"""Writes a store's counts as text or Parquet."""

import os

from duckdb import DuckDBPyConnection

from lmstore.errors import UsageError, check_choice
from lmstore.readers.formats import compression_of, extension_of, open_binary
from lmstore.runtime.arrays import from_strings
from lmstore.schema import SPLITS
from lmstore.storage.bulk import batches
from lmstore.storage.connection import literal
from lmstore.storage.output import new_file

_LINE = "concat(context, if(n > 1, ' ', ''), word, chr(9), count, chr(10))"


def export_counts(
    session: DuckDBPyConnection,
    store: os.PathLike[str],
    path: str,
    order: int,
    split: str | None,
    replace: bool,
) -> None:
    """As .parquet, the rows of `ngrams`. Otherwise a line for each: its words, a tab, its count."""
    split = "all" if split is None else split
    check_choice("split", split, [*SPLITS, "all"])
    is_parquet = extension_of(path) == ".parquet"
    if is_parquet and compression_of(path):
        raise UsageError(
            f"Parquet is compressed inside, and no program would read {path}: end it in .parquet"
        )
    count = "count" if split == "all" else f"{split}_count"
    rows = f"select * replace ({count} as count) from ngrams where n <= {order} and {count} > 0"
    with new_file(path, replace, made_from=[store]) as unfinished:
        if is_parquet:
            options = "format parquet, kv_metadata {generator: 'lmstore'}"
            session.execute(f"copy ({rows}) to {literal(unfinished)} ({options})")
            return
        with open_binary(str(unfinished), "wb") as file:
            for batch in batches(session, f"select {_LINE} from ({rows})"):
                file.write(from_strings(batch[0])[0].data)
