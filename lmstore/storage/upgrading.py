"""Brings a store of an earlier format up to this one."""

import os
from pathlib import Path

from lmstore.errors import LmstoreError
from lmstore.runtime.budget import Budget
from lmstore.schema import FORMAT_VERSION
from lmstore.storage.connection import format_version
from lmstore.storage.draft import drafting


def upgrade(store: str | os.PathLike[str]) -> bool:
    """Returns whether there was anything to do. So far the formats differ only in their SQL."""
    from lmstore.schema.install import install_definitions

    if not os.path.exists(store):
        raise LmstoreError(f"there is no store at {store}: check the path")
    with drafting(Path(store), Budget.of()) as draft:
        if not draft.settings or format_version(draft.connection, "published") == FORMAT_VERSION:
            return False
        draft.begin(draft.settings.order)
        install_definitions(draft.connection, draft.settings.order)
        draft.connection.execute(
            "update lm_settings set value = ? where name = 'format_version'", [FORMAT_VERSION]
        )
        draft.publish()
    return True
