"""Plans the removal of sources, given as files, folders or names."""

import os

from lmstore.errors import LmstoreError
from lmstore.ingestion.catalog import Catalog, Locator, Rejection, Source
from lmstore.ingestion.planning import Plan


def plan_removal(catalog: Catalog, locator: Locator, names: list[str]) -> Plan:
    assert catalog.settings
    listed: list[Source | Rejection] = [*catalog.sources, *catalog.rejections]
    entries = {entry: locator.places(entry) for entry in listed}
    leaving = set()
    for name in names:
        path = os.path.realpath(name) if name else "\0"
        at_path = [
            entry
            for entry, places in entries.items()
            if any(place == path or place.startswith(os.path.join(path, "")) for place in places)
        ]
        named = at_path or [entry for entry in entries if entry.name == name]
        if not named:
            raise LmstoreError(
                f"the store has no source {name}: the sources view lists those that it has"
            )
        leaving.update(named)
    plan = Plan(catalog, catalog.settings)
    plan.sources = {source.source_id: source for source in catalog.sources if source not in leaving}
    plan.rejections = [rejection for rejection in catalog.rejections if rejection not in leaving]
    folders = tuple(
        filter(None, (locator.relative(os.path.join(os.path.realpath(name), "")) for name in names))
    )
    plan.named_folders = {
        path: split for path, split in catalog.named_folders.items() if not path.startswith(folders)
    }
    plan.tally["removed"] = len({source.name for source in catalog.sources if source in leaving})
    return plan
