"""Opens whatever holds a model."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from lmstore.errors import LmstoreError, UsageError
from lmstore.models.options import LoadOptions
from lmstore.runtime.budget import Budget
from lmstore.settings import TEXT_OPTIONS, given_settings

if TYPE_CHECKING:
    from lmstore.models.model import Model


def load_model(path: str | os.PathLike[str], **chosen: Unpack[LoadOptions]) -> "Model":
    """The model of a store, an ARPA file or a .lm file, which is known by its content.

    All take `memory` and `threads`. A store takes the options of `Store.model`, and an ARPA file
    takes text settings such as `lowercase`.
    """
    options: dict[str, Any] = {name: value for name, value in chosen.items() if value is not None}
    text = given_settings({name: options.pop(name) for name in TEXT_OPTIONS if name in options})
    memory, threads = options.pop("memory", None), options.pop("threads", None)
    if not os.path.exists(path):
        raise LmstoreError(
            f"there is no store or model at {path}: create a store with `lmstore ingest`"
        )
    if is_store(path):
        from lmstore.store import ModelStore

        store = ModelStore(path, memory, threads)
        store.settings.check_agrees(text)
        return store.model(**options)

    from lmstore.models.files import open_model_file

    if unusable := options.keys() - {"partial"}:
        raise UsageError(f"{path} is a finished model, so {min(unusable)} cannot be chosen for it")
    return open_model_file(Path(path), text, Budget.of(memory, threads).threads)


def is_store(path: str | os.PathLike[str]) -> bool:
    """Whether it is a DuckDB file. A .lm file is known first, so that DuckDB need not be loaded."""
    from lmstore.models.lmfile import is_lm_file

    if is_lm_file(path):
        return False

    from lmstore.storage.connection import is_database

    return is_database(path)
