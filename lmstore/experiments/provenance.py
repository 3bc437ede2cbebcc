"""What a run rests on: recorded with it, and restored to reproduce it."""

import hashlib
import json
import platform
from collections import defaultdict
from importlib.metadata import version
from typing import Any

from duckdb import DuckDBPyConnection

from lmstore.errors import LmstoreError
from lmstore.experiments.design import Design
from lmstore.ingestion.catalog import Catalog, Source
from lmstore.ingestion.recounting import mark_repeats
from lmstore.schema import SPLITS
from lmstore.settings import Settings
from lmstore.storage.bulk import insert_records
from lmstore.version import __version__

_LIBRARIES = ("duckdb", "numpy", "polars", "pyarrow", "prefect", "pystemmer", "regex", "sqlalchemy")


def provenance(session: DuckDBPyConnection, settings: Settings, design: Design) -> dict[str, Any]:
    """The columns of `runs` that say what went in."""
    sources = [
        {
            "source": source.name,
            "content_hash": source.content_hash,
            "reading": _reading(source),
            "named_split": None if source.named_split is None else SPLITS[source.named_split],
            "dedupe": source.dedupe,
        }
        for source in Catalog.read(session, "store", settings).sources
    ]
    versions = {
        "lmstore": __version__,
        "python": platform.python_version(),
        **{name: version(name) for name in _LIBRARIES},
    }
    # Names, paths, the order of the ingests and the machine are no part of the signature.
    contents = sorted(json.dumps({**source, "source": None}) for source in sources)
    signed = json.dumps(
        [{**design.record(), "name": None}, settings.rows(), contents, __version__], sort_keys=True
    )
    documents = {
        "config": design.record(),
        "settings": settings.rows(),
        "sources": sources,
        "versions": versions,
    }
    return {
        "name": design.name,
        "signature": hashlib.sha256(signed.encode()).hexdigest()[:12],
        "seed": design.seed,
        **{column: json.dumps(document) for column, document in documents.items()},
    }


def restore_sources(
    session: DuckDBPyConnection, settings: Settings, recorded: list[dict[str, Any]]
) -> None:
    """Makes the connection see only the sources of a run, in the splits that they had then."""
    stored = defaultdict(list)
    for source in Catalog.read(session, "store", settings).sources:
        stored[source.content_hash, _reading(source)].append(source)
    restored, missing = [], []
    # Of identical files, each takes the stored source with its own name if there is one.
    names = {source.name for group in stored.values() for source in group}
    for then in sorted(recorded, key=lambda then: then["source"] not in names):
        same = stored[then["content_hash"], then["reading"]]
        if not same:
            missing.append(then["source"])
            continue
        source = next((each for each in same if each.name == then["source"]), same[0])
        same.remove(source)
        split = then["named_split"] and SPLITS.index(then["named_split"])
        restored.append(
            {"source_id": source.source_id, "named_split": split, "dedupe": then["dedupe"]}
        )
    if missing:
        more = f" and {len(missing) - 20} more" if len(missing) > 20 else ""
        raise LmstoreError(
            f"the run used {', '.join(missing[:20])}{more}, since removed or changed: "
            "ingest the earlier text again to reproduce it"
        )
    session.execute(
        "create temp table lm_sources (source_id integer, named_split utinyint, dedupe boolean)"
    )
    insert_records(session, "lm_sources", restored)
    session.execute(
        "create temp table lm_documents as select * exclude (metadata) from store.lm_documents"
    )
    mark_repeats(session, settings.order)


def _reading(source: Source) -> str:
    reading = source.reading
    return f"{reading.format} {reading.encoding} {reading.text_field}"
