"""What a run rests on: it is recorded with the run, and signs it."""

import hashlib
import json
import platform
from importlib.metadata import distributions
from typing import Any

from duckdb import DuckDBPyConnection

from lmstore.experiments.design import Design
from lmstore.schema import SPLITS
from lmstore.settings import Settings
from lmstore.storage.runs import present_sources, reading_signature
from lmstore.version import __version__

_LIBRARIES = ("duckdb", "numpy", "icu4py", "pyarrow", "prefect", "pystemmer", "regex", "sqlalchemy")
_RECORDS = "select sum(record_hash)::varchar from lm_documents"


def provenance(session: DuckDBPyConnection, settings: Settings, design: Design) -> dict[str, Any]:
    """The columns of `runs` that say what went in."""
    sources = [
        {
            "source": source["name"],
            "content_hash": source["content_hash"],
            "reading": reading_signature(source["read_options"]),
            "named_split": None if (split := source["named_split"]) is None else SPLITS[split],
            "dedupe": source["dedupe"],
        }
        for source in present_sources(session)
    ]
    versions = {
        "lmstore": __version__,
        "python": platform.python_version(),
        **{name: each.version for name in _LIBRARIES for each in distributions(name=name)},
    }
    # Names, paths, the order of the ingests and the machine are no part of the signature.
    contents = sorted(json.dumps({**source, "source": None}) for source in sources)
    # Which record won each id is not told by the sources alone.
    contents += session.execute(_RECORDS).fetchall()[0]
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
