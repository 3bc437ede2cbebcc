"""Brings the draft's counts into line with its token stream."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain

import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyConnection

from lmstore.counting.tables import (
    count_temporarily,
    fill_counts,
    sentences_in,
)
from lmstore.counting.tally import BY_SPLIT
from lmstore.ingestion.writing import NewSentences
from lmstore.runtime.workspace import Workspace
from lmstore.schema import END
from lmstore.storage.bulk import Appender
from lmstore.storage.connection import another_session, value

_NOT_PLACED = 255
_MOST_PATCHED = 0.08
"""Patches leave holes and compress less well. Past this share of tokens, all is recounted."""


def remember_placements(connection: DuckDBPyConnection) -> None:
    """Call before changing the draft: `update_counts` works from the difference."""
    connection.execute("create temp table placed_before as from lm_placements()")


def update_counts(connection: DuckDBPyConnection, new: NewSentences, workspace: Workspace) -> int:
    """Stores the new sentences too. Returns the tokens patched since the last full count."""
    order = new.settings.order
    gained, lost, total = _compare_placements(connection, order)
    earlier = "select coalesce(arg_max(patched_tokens, ingestion_id), 0) from lm_ingestions"
    patched = gained + lost + value(connection, earlier)

    if patched > _MOST_PATCHED * total:
        patched = 0
        for suffix in BY_SPLIT.tables(order):
            connection.execute(f"truncate lm_counts_{suffix}")
        _drop_removed_documents(connection)
        # Only a checkpoint frees the old rows' blocks for the new ones.
        connection.execute("checkpoint store")
        with (
            _sentences(connection, "placed_now", new, workspace) as sentences,
            another_session(connection) as second,
        ):
            fill_counts([connection, second], "lm_counts", sentences, order, workspace)
        connection.execute(
            "delete from lm_count_classes; insert into lm_count_classes from lm_classify_counts()"
        )
    else:
        with _sentences(connection, "gained", new, workspace) as sentences:
            count_temporarily(connection, "gained", sentences, order, workspace)
        count_temporarily(
            connection, "lost", sentences_in(connection, "lm_placed('lost')"), order, workspace
        )
        if gained or lost:
            _run(connection, "patch_counts", order)
        _drop_removed_documents(connection)
    return patched


def _compare_placements(connection: DuckDBPyConnection, order: int) -> list[int]:
    """The tokens of the documents that gained a place, that lost one, and that have one now."""
    if value(connection, "select exists (from lm_sources where dedupe)"):
        mark_repeats(connection, order)
    connection.execute(
        """
        create temp table placed_now as from lm_placements();
        create temp table gained as
            from placed_now anti join placed_before using (document_id, splits);
        create temp table lost as
            from placed_before anti join placed_now using (document_id, splits)
        """
    )
    tokens = "select coalesce(sum(tokens), 0) from lm_documents semi join {} using (document_id)"
    return [value(connection, tokens.format(placed)) for placed in ("gained", "lost", "placed_now")]


@contextmanager
def _sentences(
    connection: DuckDBPyConnection, placements: str, new: NewSentences, workspace: Workspace
) -> Iterator[Iterator[pa.RecordBatch]]:
    """The stored sentences that have these placements, then the new ones, stored as they pass."""
    first_id = int(new.document_ids.min(initial=2**62))
    query = (
        f"select document_id, splits[1], splits[2], splits[3] from {placements} where document_id "
        f">= {first_id}"
    )
    documents, *columns = connection.sql(query).fetchnumpy().values()
    splits = np.full((len(new.document_ids) + 1, len(columns)), _NOT_PLACED, np.uint8)
    splits[documents - first_id] = np.transpose(columns)

    def passing(appender: Appender) -> Iterator[pa.RecordBatch]:
        for rows in new.rows():
            appender.append("lm_sentences", rows)
            split_ids = splits[
                rows["document_id"].to_numpy() - first_id, rows["hashed_split"].to_numpy()
            ]
            placed = pa.record_batch({"split_id": split_ids, "word_ids": rows["word_ids"]})
            yield placed.filter(split_ids != _NOT_PLACED) if _NOT_PLACED in split_ids else placed
        appender.flush()

    with (
        another_session(connection) as session,
        Appender([session], workspace.budget.threads) as appender,
    ):
        yield chain(sentences_in(connection, f"lm_placed('{placements}')"), passing(appender))


def mark_repeats(connection: DuckDBPyConnection, order: int) -> None:
    _run(connection, "mark_repeats", order)


def forget_unused_words(connection: DuckDBPyConnection) -> None:
    if value(connection, "select count(word) = (select count(*) from lm_counts_1) from lm_words"):
        return
    connection.execute(
        f"""
        update lm_words set word = null
        where word is not null and word_id > {END} and word_id not in (select w1 from lm_counts_1)
        """
    )


def _drop_removed_documents(connection: DuckDBPyConnection) -> None:
    removed = "from lm_documents where source_id not in (select source_id from lm_sources)"
    if value(connection, f"select count(*) {removed}"):
        connection.execute(
            f"delete from lm_sentences where document_id in (select document_id {removed})"
        )
        connection.execute(f"delete {removed}")


def _run(connection: DuckDBPyConnection, script: str, order: int) -> None:
    from lmstore.schema.render import render

    connection.execute(render(f"upkeep/{script}.sql", order))
