"""Finds a held-out file that was both renamed and edited, by its sentences, so that none leak."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyConnection

from lmstore.ingestion.catalog import Source
from lmstore.ingestion.planning import Arrival, Plan
from lmstore.ingestion.tokenizing import Tokenized
from lmstore.schema import DEV, SPLITS, TEST
from lmstore.storage.bulk import Appender, batches, stored_words
from lmstore.text.hashing import hash_sentences, hash_words

_FEWEST_TELLING_TOKENS = 100
"""Files that share less than this with much longer ones may do so by chance."""

# A sentence that a file's next version still has did not leave it.
_OVERLAPS = f"""
    with sizes as (
        select is_new, source_id, replaces, hash, sum(tokens) as tokens,
            sum(sum(tokens)) over (partition by is_new, source_id) as total
        from memory.compared_sentences
        group by is_new, source_id, replaces, hash
    ),
    departed as (
        from (from sizes where not is_new) as old
        anti join sizes as next on next.replaces = old.source_id and next.hash = old.hash
    ),
    pairs as (
        select
            old.source_id as old_id,
            new.source_id as new_id,
            sum(old.tokens / old.total) > 0.5 as most_of_old,
            sum(new.tokens / new.total) > 0.5 as most_of_new,
            sum(least(old.tokens, new.tokens)) as shared
        from departed as old
        join (from sizes where is_new) as new using (hash)
        group by old_id, new_id
    )
    select old_id, new_id, most_of_old and most_of_new as is_same
    from pairs
    where most_of_old or most_of_new
    qualify is_same or {_FEWEST_TELLING_TOKENS} <= greatest(
        sum(shared) filter (not is_same) over (partition by old_id),
        sum(shared) filter (not is_same) over (partition by new_id)
    )
    order by all
"""


def recognise_held_out(connection: DuckDBPyConnection, plan: Plan, text: Tokenized) -> None:
    """A file that is mostly text which left a held-out file gets its split, and its place if free.

    If that is unclear, the file is rejected, and the held-out one stays as it is.
    """
    arrivals = {
        each.source.source_id: each
        for each in plan.arrivals
        if each.source.relative_path and each.source.source_id not in text.failures
    }
    successors = {each.replaces: key for key, each in arrivals.items() if each.replaces}
    held_out = {each.source_id: each for each in plan.lost_held_out} | {
        key: plan.sources[key] for key in successors if plan.sources[key].named_split in (DEV, TEST)
    }
    # A file that could not be read may be a lost one, which must stay until it can be compared.
    if text.failures or plan.rejected_now:
        for lost in plan.lost_held_out:
            plan.keep(lost)
    if not held_out or not arrivals or (len(arrivals) == 1 and not plan.lost_held_out):
        return

    overlaps = _overlaps(connection, list(held_out), arrivals, text)
    heirs_of, forebears_of = (Counter(each[side] for each in overlaps) for side in (0, 1))
    changed: dict[int, Arrival] = {}
    for old_id, new_id, is_same in overlaps:
        old, arrival = held_out[old_id], arrivals[new_id]
        is_named = arrival.file.input.split is not None
        if is_same and heirs_of[old_id] == forebears_of[new_id] == 1 and not arrival.replaces:
            changed[new_id] = _as_heir(plan, old, arrival, is_named)
        elif not is_named and arrival.source.named_split != old.named_split:
            plan.keep(old)
            text.failures[new_id] = (
                f"it shares much text with the held-out file {old.name} as it was: name it with "
                f"--{SPLITS[old.named_split or 0]} or --train, or `lmstore remove` that file"
            )
            if old_id in successors:
                reason = (
                    f"some of its text has moved to {arrival.source.name}: name that one's split"
                )
                text.failures[successors[old_id]] = reason
    plan.arrivals = [changed.get(each.source.source_id, each) for each in plan.arrivals]


def _as_heir(plan: Plan, old: Source, arrival: Arrival, is_named: bool) -> Arrival:
    new = arrival.source
    split = new.named_split if is_named else old.named_split
    new = new._replace(named_split=split, dedupe=new.dedupe or old.dedupe)
    if old not in plan.lost_held_out:
        return replace(arrival, source=new)
    plan.keep(old)
    plan.lost_held_out.remove(old)
    plan.follow(old, new)
    return replace(arrival, source=new, replaces=old.source_id)


def _overlaps(
    connection: DuckDBPyConnection,
    old_ids: list[int],
    arrivals: dict[int, Arrival],
    text: Tokenized,
) -> list[tuple[int, int, bool]]:
    with connection.cursor() as reader, connection.cursor() as writer:
        writer.execute(
            "create or replace table memory.compared_sentences "
            "(is_new boolean, source_id integer, replaces integer, hash ubigint, tokens integer)"
        )
        with Appender([writer], threads=1) as appender:
            for rows in chain(_stored_sentences(reader, old_ids), _new_sentences(text, arrivals)):
                appender.append("memory.compared_sentences", rows)
        found = writer.execute(_OVERLAPS).fetchall()
        writer.execute("drop table memory.compared_sentences")
    return found


def _stored_sentences(
    session: DuckDBPyConnection, source_ids: list[int]
) -> Iterator[pa.RecordBatch]:
    word_hashes = hash_words(stored_words(session.execute("use published")))
    query = (
        "select source_id, word_ids from lm_sentences join lm_documents using (document_id) "
        "where source_id in (select unnest(?::integer[]))"
    )
    for batch in batches(session, query, parameters=[source_ids]):
        hashes = hash_sentences(word_hashes, batch["word_ids"])
        yield _rows(False, batch["source_id"], np.zeros(len(batch), np.int32), hashes, batch)


def _new_sentences(text: Tokenized, arrivals: dict[int, Arrival]) -> Iterator[pa.RecordBatch]:
    source_of_document = text.source_ids()
    replaced = np.zeros(source_of_document.max(initial=max(arrivals)) + 1, np.int32)
    replaced[list(arrivals)] = [each.replaces or 0 for each in arrivals.values()]
    for _, held in text.batches:
        batch = held.read()
        source_ids = source_of_document[batch["document"].to_numpy()]
        rows = _rows(True, source_ids, replaced[source_ids], batch["hash"], batch)
        yield rows.filter(np.isin(source_ids, list(arrivals)))


def _rows(
    is_new: bool, source_ids: Any, replaces: Any, hashes: Any, sentences: pa.RecordBatch
) -> pa.RecordBatch:
    return pa.record_batch(
        {
            "is_new": np.full(len(sentences), is_new),
            "source_id": source_ids,
            "replaces": replaces,
            "hash": hashes,
            "tokens": sentences["word_ids"].value_lengths(),
        }
    )
