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
from lmstore.ingestion.plan import Plan
from lmstore.ingestion.withholding import withhold
from lmstore.ingestion.writing import NewSentences
from lmstore.runtime.arrays import Ints
from lmstore.runtime.workspace import Workspace
from lmstore.schema.tally import BY_SPLIT
from lmstore.storage.bulk import Appender
from lmstore.storage.connection import another_session, value
from lmstore.storage.upkeep import WITHHOLDS, note, run_script

_PLACEMENTS = (
    "select placed.*, tokens from lm_placements() as placed join lm_documents using (document_id)"
)
_HELD_OUT_HAS_CHANGED = """
    select exists (
        from placed_before as before
        full join placed_now as now using (document_id)
        where before.named_for is distinct from now.named_for
                and greatest(before.named_for, now.named_for) > 0
            or document_id < ? and now.splits is not null
                and (before.splits, before.named_for) is distinct from (now.splits, now.named_for)
    )
"""
"""Or a stored document has another place now."""
_REPLACED = """
    select count(*) from (from replaced union all from outdated)
    where document_id >= ? or document_id in (select document_id from placed_before)
"""
_NOT_PLACED = 255
_MOST_PATCHED = 0.08
"""Patches leave holes and compress less well. Past this share of tokens, all is recounted."""


def remember_placements(connection: DuckDBPyConnection) -> None:
    """Call before changing the draft: `update_counts` works from the difference."""
    connection.execute(
        f"create temp table placed_before as {_PLACEMENTS}; "
        "create temp table withheld_before as from lm_withheld"
    )


def place_documents(connection: DuckDBPyConnection, plan: Plan, new: NewSentences) -> None:
    """Makes `placed_now`, then `gained` and `lost`: the documents whose counts must change."""
    if any(source.dedupe or source.reading.id_field for source in plan.sources.values()):
        run_script(connection, "mark_repeats")
        if replaced := value(connection, _REPLACED, [new.first_id]):
            plan.notes.append(
                f"{replaced:,} record(s) were replaced by later ones with the same id"
            )
        if repeats := value(
            connection, "select count(*) from (from uncounted except from outdated)"
        ):
            plan.notes.append(f"{repeats} repeated document(s) are left out")
    connection.execute(f"create temp table placed_now as {_PLACEMENTS}")
    was_complete = plan.before.header and WITHHOLDS in plan.before.header.rows
    afresh = not was_complete or value(connection, _HELD_OUT_HAS_CHANGED, [new.first_id])
    plan.notes += withhold(connection, new, afresh)
    note(connection, {WITHHOLDS: "true"})
    run_script(connection, "compare_placements")


def update_counts(connection: DuckDBPyConnection, new: NewSentences, workspace: Workspace) -> int:
    """Stores the new sentences too. Returns the tokens patched since the last full count."""
    order = new.settings.order
    gained, lost, total = (
        value(connection, f"select coalesce(sum(tokens), 0) from {placed}")
        for placed in ("gained", "lost", "placed_now")
    )
    earlier = "select coalesce(arg_max(patched_tokens, ingestion_id), 0) from lm_ingestions"
    patched = gained + lost + value(connection, earlier)

    if patched > _MOST_PATCHED * total:
        patched = 0
        if new.first_id > 1:
            for suffix in BY_SPLIT.tables(order):
                connection.execute(f"truncate lm_counts_{suffix}")
            run_script(connection, "retire_sentences")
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
        departed = sentences_in(connection, "lm_placed('lost', 'withheld_before')")
        count_temporarily(connection, "lost", departed, order, workspace)
        if gained or lost:
            from lmstore.schema.render import render

            connection.execute(render("upkeep/patch_counts.sql", order))
        run_script(connection, "retire_sentences")
    return patched


@contextmanager
def _sentences(
    connection: DuckDBPyConnection, placements: str, new: NewSentences, workspace: Workspace
) -> Iterator[Iterator[pa.RecordBatch]]:
    """The stored sentences that have these placements, then the new ones, stored as they pass."""

    def of_new(columns: str, relation: str) -> list[Ints]:
        query = f"select document_id - $1, {columns} from {relation} where document_id >= $1"
        return list(connection.execute(query, [new.first_id]).fetchnumpy().values())

    documents, *columns = of_new("splits[1], splits[2], splits[3]", placements)
    splits = np.full((len(new.document_ids), len(columns)), _NOT_PLACED, np.uint8)
    splits[documents] = np.transpose(columns)
    is_stored = np.zeros(len(splits), bool)
    is_stored[of_new("true", "lm_documents")[0]] = True
    documents, positions = of_new("position", "lm_withheld")
    withheld = np.sort(documents << 32 | positions)

    def passing(appender: Appender) -> Iterator[pa.RecordBatch]:
        for rows in new.rows(is_stored):
            appender.append("lm_sentences", rows)
            documents = rows["document_id"].to_numpy() - new.first_id
            split_ids = splits[documents, rows["hashed_split"].to_numpy()]
            if len(withheld):
                keys = documents << 32 | rows["position"].to_numpy()
                split_ids[withheld.take(withheld.searchsorted(keys), mode="clip") == keys] = (
                    _NOT_PLACED
                )
            placed = pa.record_batch({"split_id": split_ids, "word_ids": rows["word_ids"]})
            yield placed.filter(split_ids != _NOT_PLACED) if _NOT_PLACED in split_ids else placed
        appender.flush()

    with (
        another_session(connection) as session,
        Appender([session], workspace.budget.threads) as appender,
    ):
        yield chain(sentences_in(connection, f"lm_placed('{placements}')"), passing(appender))


def forget_unused_words(connection: DuckDBPyConnection) -> None:
    if not value(
        connection, "select count(word) = (select count(*) from lm_counts_1) from lm_words"
    ):
        run_script(connection, "forget_words")
