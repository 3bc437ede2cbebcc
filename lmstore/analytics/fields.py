"""The documents' metadata fields, and whether their values are dates, numbers or categories."""

from dataclasses import dataclass

import duckdb
from duckdb import DuckDBPyConnection

from lmstore.errors import LmstoreError, UsageError, check_choice, choices_hint
from lmstore.storage.connection import literal, value

PERIODS = ("day", "month", "year")


@dataclass(frozen=True)
class Grouping:
    """How a field's values divide the documents."""

    field: str
    per: str | None = None
    date_format: str | None = None

    def __post_init__(self) -> None:
        if self.per is not None:
            check_choice("period", self.per, PERIODS)

    @property
    def labels(self) -> str:
        """A query for each document's value and its place on the field's scale."""
        arguments = (self.field, self.per, self.date_format)
        listed = ", ".join("null" if each is None else literal(each) for each in arguments)
        return f"from lm_labels({listed})"


@dataclass(frozen=True)
class Scale:
    """What a field's values are."""

    kind: str
    """date, number, month (a name with no year) or category."""
    periods: tuple[str, ...] = ()
    """Those that its dates can be grouped by, shortest first."""
    days: float = 0
    """From its first date to its last."""


def field_names(session: DuckDBPyConnection, limit: int = 50) -> list[str]:
    """The metadata fields that the most documents have, and then `source`."""
    query = f"""
        select field from (select unnest(json_keys(metadata)) as field from documents)
        group by field order by count(*) desc, field limit {limit}"""
    return list(dict.fromkeys([*(name for (name,) in session.sql(query).fetchall()), "source"]))


def check_field(session: DuckDBPyConnection, field: str) -> None:
    """Refuses a field that no document has, and suggests the nearest."""
    found = "select exists (from documents where lm_field(metadata, source, ?) is not null)"
    if not value(session, found, [field]):
        raise LmstoreError(
            f"no document has the field {field!r}: {choices_hint(field, field_names(session))}; "
            "or ingest with --path-pattern"
        )


def scale_of(session: DuckDBPyConnection, grouping: Grouping) -> Scale:
    """The field's scale, having checked that its values can be grouped as asked."""
    field, date_format = grouping.field, grouping.date_format
    check_field(session, field)
    query = f"""
        select any_value(scale), list(distinct unit), min(value), (max(place) - min(place)) / 86400
        from ({Grouping(field, None, date_format).labels})"""
    try:
        [(kind, units, example, days)] = session.sql(query).fetchall()
    except duckdb.InvalidInputException:
        if date_format is None:
            raise
        raise UsageError(f"--date-format must be like %d/%m/%Y, not {date_format!r}") from None
    if kind == "ambiguous":
        raise LmstoreError(
            f"the dates of {field!r}, such as {example!r}, can be read in more than one way: "
            "say which with --date-format, such as %d/%m/%Y, %m/%d/%Y or %d/%m/%y"
        )
    finest = min((PERIODS.index(unit) for unit in units if unit), default=len(PERIODS))
    periods = PERIODS[finest:]
    if date_format is not None and not periods:
        raise LmstoreError(
            f"no value of {field!r} fits --date-format {date_format}: one is {example!r}"
        )
    if grouping.per and grouping.per not in periods:
        raise LmstoreError(
            f"the values of {field!r}, such as {example!r}, tell no {grouping.per} of any date: "
            "leave out --per, or say how to read them with --date-format"
        )
    return Scale(kind, periods, days if periods else 0)
