"""Text corpora in one DuckDB file, where n-gram language models are SQL.

Names are imported when first used, so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lmstore.version import __version__

if TYPE_CHECKING:
    from lmstore.deriving import derive
    from lmstore.errors import LmstoreError
    from lmstore.experiments.runs import experiment, reproduce
    from lmstore.explorer import explore
    from lmstore.filtering.commands import score
    from lmstore.ingestion.commands import ingest, remove, upgrade
    from lmstore.ingestion.request import SourcesRejected
    from lmstore.loading import load_model
    from lmstore.models.mixture import Mixture
    from lmstore.models.model import Model
    from lmstore.monitoring.checks import ChecksFailed
    from lmstore.monitoring.status import status
    from lmstore.sources.inputs import Input
    from lmstore.store import Store, open

_HOMES = {
    "ChecksFailed": "monitoring.checks",
    "Input": "sources.inputs",
    "LmstoreError": "errors",
    "Mixture": "models.mixture",
    "Model": "models.model",
    "SourcesRejected": "ingestion.request",
    "Store": "store",
    "derive": "deriving",
    "experiment": "experiments.runs",
    "explore": "explorer",
    "ingest": "ingestion.commands",
    "load_model": "loading",
    "open": "store",
    "remove": "ingestion.commands",
    "reproduce": "experiments.runs",
    "score": "filtering.commands",
    "status": "monitoring.status",
    "upgrade": "ingestion.commands",
}
__all__ = [
    "ChecksFailed",
    "Input",
    "LmstoreError",
    "Mixture",
    "Model",
    "SourcesRejected",
    "Store",
    "__version__",
    "derive",
    "experiment",
    "explore",
    "ingest",
    "load_model",
    "open",
    "remove",
    "reproduce",
    "score",
    "status",
    "upgrade",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lmstore' has no attribute {name!r}")
    return getattr(import_module(f"lmstore.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
