"""A recorded run, and the documents that it used. The store keeps those as long as the run."""

import json
from collections import defaultdict
from typing import Any, NamedTuple

import pyarrow as pa
from duckdb import DuckDBPyConnection

from lmstore.display import some_of
from lmstore.errors import LmstoreError, NoSuchRun
from lmstore.schema import SPLITS, tables
from lmstore.storage.bookkeeping import execute, read, relation
from lmstore.storage.bulk import insert, insert_records, register
from lmstore.storage.connection import another_session, value
from lmstore.storage.upkeep import run_script

_RANGES = """
    select min(document_id) as first_id, max(document_id) as last_id, splits
    from (
        select *,
            document_id - row_number() over (partition by splits order by document_id) as island
        from lm_placements()
    )
    group by splits, island
"""
_LISTED = "select unnest(range(first_id, last_id + 1)) as document_id, splits from {}"
_DOCUMENT_TABLES = tables.run_documents, tables.run_withheld


class RunDocuments(NamedTuple):
    """Rows of lm_run_documents and lm_run_withheld, without the run's id."""

    ranges: pa.Table
    withheld: pa.Table


def recorded_run(session: DuckDBPyConnection, run_id: int) -> dict[str, Any]:
    if not (found := read(session, tables.runs.select().filter_by(run_id=run_id))):
        raise NoSuchRun(run_id)
    return found[0]


def drop_run(connection: DuckDBPyConnection, run_id: int) -> None:
    recorded_run(connection, run_id)
    for table in (tables.runs, tables.results, *_DOCUMENT_TABLES):
        execute(connection, table.delete().filter_by(run_id=run_id))


def present_sources(session: DuckDBPyConnection) -> list[dict[str, Any]]:
    return read(session, tables.sources.select().filter_by(retired_in=None).order_by("source_id"))


def present_documents(session: DuckDBPyConnection) -> RunDocuments:
    return RunDocuments(
        session.sql(_RANGES).to_arrow_table(),
        session.sql("select document_id, position from lm_withheld").to_arrow_table(),
    )


def record_documents(connection: DuckDBPyConnection, run_id: int, documents: RunDocuments) -> None:
    for table, rows in zip(_DOCUMENT_TABLES, documents, strict=True):
        insert(connection, table.name, rows.append_column("run_id", pa.repeat(run_id, len(rows))))


def has_documents(session: DuckDBPyConnection, documents: RunDocuments) -> bool:
    register(session, "used", documents.ranges)
    stored = "select document_id from lm_documents union select document_id from lm_kept_documents"
    missing = f"from ({_LISTED.format('used')}) where document_id not in ({stored})"
    return value(session, f"select not exists ({missing})")


def restore_documents(session: DuckDBPyConnection, run_id: int) -> None:
    """Makes the session see only the documents of a run, in the splits that they had then."""
    if ended_by := recorded_run(session, run_id)["ended_by"]:
        raise LmstoreError(f"the run used {ended_by}, since removed: it cannot be reproduced")
    ranges, withheld = (
        relation(session, table.select().filter_by(run_id=run_id))
        .select("* exclude (run_id)")
        .to_arrow_table()
        for table in _DOCUMENT_TABLES
    )
    if not ranges:
        (ranges, withheld), missing = documents_by_content(session, run_id)
        if missing:
            raise LmstoreError(
                f"the run used {some_of(missing)}, since removed or changed: "
                "ingest the earlier text again to reproduce it"
            )
    register(session, "used", ranges)
    register(session, "left_out", withheld)
    session.execute(
        f"""
        create temp table run_placements as {_LISTED.format("used")};
        create temp table lm_withheld as from left_out;
        create temp macro lm_placements() as table from run_placements;
        create temp view lm_documents as
            from store.lm_documents union all by name from lm_kept_documents;
        create temp view lm_sentences as
            from store.lm_sentences union all by name from lm_kept_sentences
        """
    )


def reading_signature(read_options: str) -> str:
    """How a source was read, as a run's list of sources has it."""
    options = json.loads(read_options)
    flags = [name for name in ("strip_html", "no_header") if options.get(name)]
    return " ".join([options["format"], options["encoding"], options["text_field"], *flags])


def documents_by_content(
    connection: DuckDBPyConnection, run_id: int
) -> tuple[RunDocuments, list[str]]:
    """For a run recorded in format 2, which has only its sources' hashes; and the missing names."""
    recorded = json.loads(recorded_run(connection, run_id)["sources"])
    stored: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)
    for source in present_sources(connection):
        reading = reading_signature(source["read_options"])
        stored[source["content_hash"], reading][source["source_id"]] = source["name"]
    restored, missing = [], []
    # Of identical files, each takes the stored source with its own name if there is one.
    names = {name for group in stored.values() for name in group.values()}
    for then in sorted(recorded, key=lambda then: then["source"] not in names):
        if not (same := stored[then["content_hash"], then["reading"]]):
            missing.append(then["source"])
            continue
        del same[source_id := min(same, key=lambda key: same[key] != then["source"])]
        split = then["named_split"] and SPLITS.index(then["named_split"])
        restored.append({"source_id": source_id, "named_split": split, "dedupe": then["dedupe"]})
    with another_session(connection) as session:
        session.execute(
            """
            create temp table lm_sources
                (source_id integer, named_split utinyint, dedupe boolean, retired_in integer);
            create temp table lm_documents as select * exclude (metadata) from store.lm_documents;
            create temp table lm_withheld (document_id bigint, position integer)
            """
        )
        insert_records(session, "lm_sources", restored)
        run_script(session, "mark_repeats")
        return present_documents(session), missing
