"""`score` and `overlap` for Python."""

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Unpack

import pyarrow as pa

from lmstore.errors import UsageError
from lmstore.filtering.chunks import Chunk
from lmstore.filtering.columns import table_of
from lmstore.filtering.reading import open_records
from lmstore.filtering.scoring import Scoring
from lmstore.filtering.writing import write_records
from lmstore.loading import load_model
from lmstore.models.scoring import Scorer
from lmstore.options import ReadOptions
from lmstore.sources.inputs import Input

if TYPE_CHECKING:
    from lmstore.filtering.overlap import Overlap

AnyPath = str | os.PathLike[str]


def score(
    model: Scorer | AnyPath,
    records: Any,
    *,
    against: Scorer | AnyPath | None = None,
    max_perplexity: float | None = None,
    output: AnyPath | None = None,
    replace: bool = False,
    **reading: Unpack[ReadOptions],
) -> Any:
    """Each record's own fields, then `tokens`, `oov`, `log2_likelihood` and `perplexity`.

    `records` is a data frame, an Arrow table, some dicts, or paths and URLs as for `ingest`.
    `max_perplexity` keeps only those at or below it, and `against` adds `cross_entropy_difference`,
    which is lowest for the records that `model` finds likeliest beside that other model.

    Returns an Arrow table. With `output`, a .parquet, .jsonl or .csv file, the rows are streamed
    there, and their number is returned.
    """
    given = [model] if against is None else [model, against]
    models = [each if isinstance(each, Scorer) else load_model(each) for each in given]
    scoring = Scoring(*models, max_perplexity=max_perplexity)
    with open_records(records, reading) as reader:
        paths = [each.path for each in models if hasattr(each, "path")]
        table = _given(scoring.of_records(reader), output, replace, [*paths, *reader.local_paths])
    return scoring.kept if table is None else table


def overlap(
    comparison: "Overlap",
    store: AnyPath,
    records: Any,
    texts: Any,
    split: str | None,
    output: AnyPath | None,
    replace: bool,
    reading: Mapping[str, Any],
) -> Any:
    """The work of `Store.overlap`."""
    if records is not None and texts is not None:
        raise UsageError("give records or texts, not both")
    given = records if texts is None else Input(texts=texts)
    with open_records([] if given is None else given, reading) as reader:
        chunks = (
            comparison.of_test(split) if given is None else comparison.of_records(reader, split)
        )
        table = _given(chunks, output, replace, [store, *reader.local_paths])
    return comparison.records if table is None else table


def _given(
    chunks: Iterable[Chunk], output: AnyPath | None, replace: bool, made_from: list[AnyPath]
) -> pa.Table | None:
    if output is None:
        return table_of(chunks)
    write_records(chunks, output, replace, made_from)
    return None
