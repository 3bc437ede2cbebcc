"""Takes sources and records out of a store, and erases their text."""

import os
from collections import defaultdict
from collections.abc import Sequence

from duckdb import DuckDBPyConnection

from lmstore.display import some_of
from lmstore.errors import LmstoreError
from lmstore.ingestion.plan import Plan
from lmstore.sources.addresses import is_url, local_path, without_secrets
from lmstore.sources.found import parents
from lmstore.storage.catalog import Rejection, Source
from lmstore.storage.upkeep import run_script


def drop_sources(plan: Plan, names: Sequence[str]) -> None:
    """Each name is that of a file, a folder or a row of `sources`. All its versions go."""
    by_place, by_name = defaultdict(list), defaultdict(list)
    entries: list[Source | Rejection] = [*plan.sources.values(), *plan.rejections]
    for entry in entries:
        by_name[entry.name].append(entry)
        for place in [entry.path, *parents(entry.path)] if entry.path else ():
            by_place[place].append(entry)
    leaving, places = set(), set()
    for name in names:
        spellings = _spellings(name)
        named = next(filter(None, map(by_place.get, spellings)), None) or by_name.get(name)
        if not named:
            raise LmstoreError(
                f"the store has no source {without_secrets(name)}: "
                "the sources view lists those that it has"
            )
        leaving.update(named)
        places.update(spellings)
    plan.tally["removed"] = len({each.name for each in plan.sources.values() if each in leaving})
    plan.sources = {key: source for key, source in plan.sources.items() if source not in leaving}
    plan.rejections = [rejection for rejection in plan.rejections if rejection not in leaving]
    plan.named_folders = {
        folder: split
        for folder, split in plan.named_folders.items()
        if places.isdisjoint([folder.path, *parents(folder.path)])
    }


def erase_documents(connection: DuckDBPyConnection, plan: Plan, record_ids: Sequence[str]) -> None:
    """Those of the dropped sources, and the records with these ids. Runs that used one end."""
    dropped = [each.source_id for each in plan.before.sources if each.source_id not in plan.sources]
    connection.execute(
        """
        create temp table erased as
        select document_id, tokens, record_id,
            case when source_id in (select unnest($sources::integer[])) then name
                else 'the record ' || record_id end as name
        from (from lm_documents union all by name from lm_kept_documents)
        join lm_sources using (source_id)
        where source_id in (select unnest($sources::integer[]))
            or record_id in (select unnest($ids::varchar[]))
        """,
        {"sources": dropped, "ids": list(record_ids)},
    )
    found = {each for (each,) in connection.execute("select record_id from erased").fetchall()}
    if missing := [each for each in record_ids if each not in found]:
        raise LmstoreError(
            f"the store has no record with the id {some_of(missing)}: "
            "only text that was ingested with --id-field has ids"
        )
    plan.tally["removed"] += len(set(record_ids))
    run_script(connection, "erase_documents")
    if ended := [str(each) for (each,) in connection.execute("from ended_runs").fetchall()]:
        plan.notes.append(f"this ends run(s) {some_of(ended)}, which can no longer be reproduced")


def _spellings(name: str) -> list[str]:
    """The paths that a name may stand for. A link may be stored under its own name."""
    if is_url(name := local_path(name)):
        return [without_secrets(name).rstrip("/")]
    folder, last = os.path.split(os.path.abspath(name))
    paths = [os.path.join(os.path.realpath(folder), last), os.path.realpath(name)]
    return [path.rstrip("/") for path in paths if name]
