"""Brings the draft's counts into line with its token stream."""

from duckdb import DuckDBPyConnection

from lmstore.counting.counter import table_suffixes
from lmstore.counting.tables import (
    count_temporarily,
    fill_counts,
    refresh_count_classes,
    sentences_in,
)
from lmstore.runtime.workspace import Workspace
from lmstore.schema import END
from lmstore.storage.connection import value

_MOST_PATCHED = 0.08
"""Patched rows leave holes and compress less well. Past this share of the tokens, all is recounted."""


def remember_placements(connection: DuckDBPyConnection) -> None:
    """Call before changing the draft: `update_counts` works from the difference."""
    connection.execute("create temp table placed_before as from lm_placements()")


def update_counts(connection: DuckDBPyConnection, order: int, workspace: Workspace) -> int:
    """Returns how many tokens have been patched in or out since the last full count."""
    if value(connection, "select exists (from lm_sources where dedupe)"):
        mark_repeats(connection, order)
    connection.execute(
        """
        create temp table placed_now as from lm_placements();
        create temp table gained as from placed_now anti join placed_before using (document_id, splits);
        create temp table lost as from placed_before anti join placed_now using (document_id, splits)
        """
    )
    gained, lost, total = (
        value(
            connection,
            f"select coalesce(sum(tokens), 0) from lm_documents semi join {placed} using (document_id)",
        )
        for placed in ("gained", "lost", "placed_now")
    )
    patched = (
        gained
        + lost
        + value(
            connection,
            "select coalesce(arg_max(patched_tokens, ingestion_id), 0) from lm_ingestions",
        )
    )

    if patched > _MOST_PATCHED * total:
        patched = 0
        for suffix in table_suffixes(order):
            connection.execute(
                f"truncate lm_counts_{suffix}"
            )
        _drop_removed_documents(connection)
        # Only a checkpoint frees the old tables' blocks for the new ones.
        connection.execute("checkpoint store")
        sentences = sentences_in(connection, "lm_placed('placed_now')")
        fill_counts(connection, "lm_counts", sentences, order, workspace)
    else:
        if gained or lost:
            for change in ("gained", "lost"):
                sentences = sentences_in(connection, f"lm_placed('{change}')")
                count_temporarily(connection, change, sentences, order, workspace)
            _run(connection, "patch_counts", order)
        _drop_removed_documents(connection)
    if gained or lost:
        refresh_count_classes(connection)
    return patched


def mark_repeats(connection: DuckDBPyConnection, order: int) -> None:
    _run(connection, "mark_repeats", order)


def forget_unused_words(connection: DuckDBPyConnection) -> None:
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
