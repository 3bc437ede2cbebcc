"""The names of records' fields, which differ from file to file in case and spacing."""

from collections.abc import Collection, Iterable
from itertools import islice

_MOST_NAMES = 100_000
"""Past this, keys are data and not names, so they stay as they are."""


class FieldNames:
    """Gives each metadata field the spelling that it first had in a store."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self._spellings: dict[str, str] = {}
        for name in names:
            self._spellings.setdefault(folded(name), name)

    @property
    def names(self) -> list[str]:
        """Those given, then those met since."""
        return list(self._spellings.values())

    def __len__(self) -> int:
        return len(self._spellings)

    def respellings(self, names: Collection[str]) -> dict[str, str]:
        """The store's spelling for each of these names that it spells otherwise."""
        learn = self._spellings.setdefault if len(self) < _MOST_NAMES else self._spellings.get
        return {name: known for name in names if (known := learn(folded(name), name)) != name}

    def forget_after(self, count: int) -> None:
        self._spellings = dict(islice(self._spellings.items(), count))


def respelled(names: Collection[str], respellings: dict[str, str]) -> list[str]:
    """A record that has both `Date` and `date` keeps both."""
    taken, result = set(names), []
    for name in names:
        spelling = respellings.get(name, name)
        result.append(name if spelling in taken else spelling)
        taken.add(spelling)
    return result


def folded(name: str) -> str:
    return "_".join(str(name).casefold().split())


def field_named(wanted: str, fields: Collection[str]) -> str | None:
    """The field with this name; failing that, the only one that differs in case or spaces."""
    if wanted in fields:
        return wanted
    alike = [field for field in fields if folded(field) == folded(wanted)]
    return alike[0] if len(alike) == 1 else None


def listed(fields: Iterable[str]) -> str:
    return ", ".join(repr(field[:40]) for field in islice(fields, 30)) or "none"
