"""Writes a model as ARPA, and counts as text or Parquet."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection

from lmstore.errors import LmstoreError, UsageError, check_choice
from lmstore.models.estimator import IN_VOCABULARY, Estimator
from lmstore.readers.formats import extension_of, open_binary
from lmstore.runtime.arrays import from_strings
from lmstore.runtime.workspace import map_in_threads
from lmstore.schema import SPLITS
from lmstore.storage.bulk import batches, stored_words
from lmstore.storage.connection import literal, value, within_memory
from lmstore.storage.output import new_file


def export_arpa(estimator: Estimator, path: str, replace: bool) -> None:
    method = estimator.method
    if method.scores_only or method.gives_zeros:
        reason = (
            "its scores do not sum to 1"
            if method.scores_only
            else "it gives unseen words probability 0"
        )
        raise LmstoreError(
            f"{method.name} has no back-off form for ARPA, since {reason}: "
            "choose another method, or export .counts"
        )
    if extension_of(path) in (".counts", ".parquet"):
        raise UsageError(f"a model is written as ARPA: for {path}, use the store's own export")
    with new_file(path, replace) as unfinished:
        within_memory(estimator.session, partial(_write_arpa, estimator, str(unfinished)))


def _write_arpa(estimator: Estimator, path: str) -> None:
    session, order = estimator.session, estimator.order
    conditions = [IN_VOCABULARY, *["train_count > 0"] * (order - 1)]
    sizes = [
        value(session, f"select count(*) from lm_counts_{n} where {listed}")
        for n, listed in enumerate(conditions, 1)
    ]
    with open_binary(path, "wb") as file:
        file.write(b"\\data\\\n")
        file.writelines(f"ngram {n}={size}\n".encode() for n, size in enumerate(sizes, 1))
        words = stored_words(session).cast(pa.string())
        ids = ", ".join(f"w{n}" for n in range(1, order + 1))
        # Decimals print far faster than floats. ARPA writes the logarithm of 0 as -99.
        logs = (
            f"log10(greatest(coalesce({name}, 1), 1e-99))::decimal(9, 7)::varchar"
            for name in ("probability", "backoff")
        )
        query = f"select length, {', '.join(logs)}, {ids} from {estimator.rows('all')}"
        section = 0
        # One run of the model gives the orders one after another, since UNION ALL keeps its order.
        for n, lines in map_in_threads(
            partial(_arpa_lines, words), _by_length(batches(session, query)), threads=2
        ):
            assert n >= section
            file.writelines(f"\n\\{each}-grams:\n".encode() for each in range(section + 1, n + 1))
            _write(file, [lines])
            section = n
        file.writelines(f"\n\\{n}-grams:\n".encode() for n in range(section + 1, order + 1))
        file.write(b"\n\\end\\\n")


def _by_length(rows: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in rows:
        lengths = batch[0].to_numpy()
        bounds = [0, *(np.flatnonzero(np.diff(lengths)) + 1), len(lengths)]
        yield from (batch[start:stop] for start, stop in pairwise(bounds) if lengths[start])


def _arpa_lines(words: pa.StringArray, rows: pa.RecordBatch) -> tuple[int, pa.StringArray]:
    lengths, probabilities, backoffs, *ids = rows.columns
    n = lengths[0].as_py()
    spelled = [part for column in ids[:n] for part in (" ", words.take(column))]
    ending = ["\t", backoffs] if n < len(ids) else []
    return n, pc.binary_join_element_wise(probabilities, "\t", *spelled[1:], *ending, "\n", "")


def export_counts(
    session: DuckDBPyConnection, path: str, order: int, split: str, replace: bool
) -> None:
    """A line for each n-gram: its words, a tab and its count."""
    with new_file(path, replace) as unfinished, open_binary(str(unfinished), "wb") as file:
        line = "concat(context, if(n > 1, ' ', ''), word, chr(9), count, chr(10))"
        query = f"select {line} from ({_counted(order, split)})"
        _write(file, (batch[0] for batch in batches(session, query)))


def export_parquet(
    session: DuckDBPyConnection, path: str, order: int, split: str, replace: bool
) -> None:
    """The rows of the `ngrams` view."""
    with new_file(path, replace) as unfinished:
        session.execute(
            f"copy ({_counted(order, split)}) to {literal(unfinished)} (format parquet)"
        )


def _counted(order: int, split: str) -> str:
    check_choice("split", split, [*SPLITS, "all"])
    count = "count" if split == "all" else f"{split}_count"
    return f"select * replace ({count} as count) from ngrams where n <= {order} and {count} > 0"


def _write(file: IO[bytes], texts: Iterable[pa.StringArray]) -> None:
    for lines in texts:
        file.write(from_strings(lines)[0].data)
