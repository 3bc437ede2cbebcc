"""Finds a held-out file that was both renamed and edited, by its sentences, so that none leak."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyConnection

from lmstore.ingestion.catalog import Source
from lmstore.ingestion.planning import Arrival, Plan
from lmstore.ingestion.tokenizing import Tokenized
from lmstore.schema import SPLITS
from lmstore.storage.bulk import Appender, batches, stored_words
from lmstore.text.hashing import hash_sentences, hash_words

_FEWEST_TELLING_TOKENS = 100
"""A file that shares less than this with a much longer one may do so by chance."""

_OVERLAPS = f"""
    with sizes as (
        select is_new, source_id, hash, sum(tokens) as tokens,
            sum(sum(tokens)) over (partition by is_new, source_id) as total
        from memory.compared_sentences
        group by is_new, source_id, hash
    )
    select
        old.source_id,
        new.source_id,
        least(sum(old.tokens / old.total), sum(new.tokens / new.total)) > 0.5 as is_same
    from (from sizes where not is_new) as old
    join (from sizes where is_new) as new using (hash)
    group by old.source_id, new.source_id
    having is_same or (
        greatest(sum(old.tokens / old.total), sum(new.tokens / new.total)) > 0.5
        and sum(least(old.tokens, new.tokens)) >= {_FEWEST_TELLING_TOKENS}
    )
    order by all
"""


class _Claim(NamedTuple):
    arrival: Arrival
    is_same: bool
    """Most of each file is in the other, and not just most of one."""


def recognise_held_out(connection: DuckDBPyConnection, plan: Plan, text: Tokenized) -> None:
    """A new file takes the place of the lost one that it is. If that is unclear, it is rejected."""
    fresh = {
        each.source.source_id: each
        for each in plan.arrivals
        if each.source.relative_path
        and not each.replaces
        and each.source.source_id not in text.failures
    }
    if not (plan.lost_held_out and fresh):
        return
    claims = defaultdict(list)
    for old_id, new_id, is_same in _overlaps(connection, plan, text, list(fresh)):
        if is_same or fresh[new_id].source.named_split is None:
            claims[old_id].append(_Claim(fresh[new_id], is_same))

    heirs: dict[int, Arrival] = {}
    for old in list(plan.lost_held_out):
        found = [
            each for each in claims[old.source_id] if each.arrival.source.source_id not in heirs
        ]
        if found:
            plan.keep(old)
        if len(found) == 1 and found[0].is_same:
            heirs[found[0].arrival.source.source_id] = _as_heir(plan, old, found[0].arrival)
            continue
        for source in (each.arrival.source for each in found):
            if source.named_split is None:
                text.failures[source.source_id] = _doubt(old)
    plan.arrivals = [heirs.get(each.source.source_id, each) for each in plan.arrivals]


def _as_heir(plan: Plan, old: Source, arrival: Arrival) -> Arrival:
    new = arrival.source
    split = old.named_split if new.named_split is None else new.named_split
    new = new._replace(named_split=split, dedupe=new.dedupe or old.dedupe)
    plan.follow(old, new)
    return replace(arrival, source=new, replaces=old.source_id)


def _doubt(old: Source) -> str:
    return (
        f"it shares much text with the held-out file {old.name}, which is gone: name it "
        f"with --{SPLITS[old.named_split or 0]} or --train, or `lmstore remove` the old one"
    )


def _overlaps(
    connection: DuckDBPyConnection, plan: Plan, text: Tokenized, new_ids: list[int]
) -> list[tuple[int, int, bool]]:
    with connection.cursor() as reader, connection.cursor() as writer:
        writer.execute(
            "create or replace table memory.compared_sentences "
            "(is_new boolean, source_id integer, hash ubigint, tokens integer)"
        )
        with Appender([writer], threads=1) as appender:
            stored = _stored_sentences(reader, plan.lost_held_out)
            for rows in chain(stored, _new_sentences(text, new_ids)):
                appender.append("memory.compared_sentences", rows)
        found = writer.execute(_OVERLAPS).fetchall()
        writer.execute("drop table memory.compared_sentences")
    return found


def _stored_sentences(
    session: DuckDBPyConnection, sources: list[Source]
) -> Iterator[pa.RecordBatch]:
    word_hashes = hash_words(stored_words(session.execute("use published")))
    query = (
        "select source_id, word_ids from lm_sentences join lm_documents using (document_id) "
        "where source_id in (select unnest(?::integer[]))"
    )
    for batch in batches(session, query, parameters=[[each.source_id for each in sources]]):
        hashes = hash_sentences(word_hashes, batch["word_ids"])
        yield _rows(False, batch["source_id"], hashes, batch["word_ids"])


def _new_sentences(text: Tokenized, wanted: list[int]) -> Iterator[pa.RecordBatch]:
    source_of_document = text.source_ids()
    for _, held in text.batches:
        batch = held.read()
        source_ids = source_of_document[batch["document"].to_numpy()]
        rows = _rows(True, source_ids, batch["hash"], batch["word_ids"])
        yield rows.filter(np.isin(source_ids, wanted))


def _rows(
    is_new: bool, source_ids: object, hashes: object, word_ids: pa.ListArray
) -> pa.RecordBatch:
    tokens = word_ids.value_lengths()
    columns = {"source_id": source_ids, "hash": hashes, "tokens": tokens}
    return pa.record_batch({"is_new": np.full(len(tokens), is_new), **columns})
