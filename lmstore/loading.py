"""Opens whatever holds a model."""

import os
from typing import TYPE_CHECKING, Any

from lmstore.errors import NotAStore, UsageError
from lmstore.store import Store

if TYPE_CHECKING:
    from lmstore.models.model import Model


def load_model(path: str | os.PathLike[str], **options: Any) -> "Model":
    """A store's model, with the options of `Store.model`; or an ARPA file, with text settings."""
    from lmstore.models.arpa import ArpaModel
    from lmstore.settings import PRETOKENIZED, TEXT_OPTIONS, Settings, given_settings

    options = {name: value for name, value in options.items() if value is not None}
    text = given_settings({name: options.pop(name) for name in TEXT_OPTIONS if name in options})
    memory, threads = options.pop("memory", None), options.pop("threads", None)
    try:
        store = Store(path, memory, threads)
    except NotAStore:
        if unusable := options.keys() - {"partial"}:
            raise UsageError(
                f"an ARPA file is a finished model, so {min(unusable)} cannot be chosen for it"
            ) from None
        return ArpaModel(os.fspath(path), Settings(**(text or PRETOKENIZED)), threads)
    store.settings.check_agrees(text)
    return store.model(**options)
