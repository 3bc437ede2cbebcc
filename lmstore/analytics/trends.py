"""Phrases followed across a metadata field, with all that a reader needs to judge the result."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from duckdb import DuckDBPyConnection

from lmstore.analytics.arguments import list_sql, phrase_tokens, split_sql
from lmstore.analytics.fields import Grouping, Scale, scale_of
from lmstore.errors import UsageError, check_range
from lmstore.settings import Settings

if TYPE_CHECKING:
    import pyarrow as pa

COLUMNS = ["phrase", "value", "count", "tokens", "relative_frequency", "moving_average"]


@dataclass(frozen=True, repr=False)
class Trend:
    """A trend's rows, and what was asked for."""

    phrases: list[str]
    """As they were typed."""
    tokens: list[list[str]]
    grouping: Grouping
    scale: Scale
    ignore_case: bool
    smooth: int
    split: str
    rows: "pa.Table"
    """The `COLUMNS`, then `phrase_id`, from 1, and the value's `place` on the scale, if any."""

    def __repr__(self) -> str:
        return f"<Trend of {self.phrases} by {self.grouping.field}, {len(self.rows)} rows>"

    def notes(self) -> list[str]:
        """A sentence on each phrase that is absent, or that is counted as an earlier one is."""
        sums = self.rows.group_by("phrase_id").aggregate([("count", "sum")]).to_pylist()
        found = {row["phrase_id"] for row in sums if row["count_sum"]}
        notes, earlier = [], dict[str, str]()
        for number, (phrase, tokens) in enumerate(zip(self.phrases, self.tokens, strict=True), 1):
            spelling = " ".join(tokens).lower() if self.ignore_case else " ".join(tokens)
            if number not in found:
                notes.append(f"“{phrase}” is absent: it never occurs in this text.")
            elif (first := earlier.setdefault(spelling, phrase)) != phrase:
                notes.append(f"“{first}” and “{phrase}” are both counted as “{spelling}”.")
        return notes


def measure_trend(
    session: DuckDBPyConnection,
    settings: Settings,
    phrases: str | Sequence[str],
    grouping: Grouping,
    ignore_case: bool = True,
    smooth: int = 0,
    split: str = "all",
) -> Trend:
    """Counts each phrase in each group of documents."""
    check_range("smooth", smooth, 0, 2**31)
    typed = [phrases] if isinstance(phrases, str) else list(phrases)
    if not typed:
        raise UsageError("give at least one phrase to follow")
    tokens = [phrase_tokens(phrase, settings) for phrase in typed]
    scale = scale_of(session, grouping)
    rows = session.sql(
        f"""
        with labels as materialized ({grouping.labels})
        from lm_trend(
            [{", ".join(map(list_sql, tokens))}], 'labels', {bool(ignore_case)}, {smooth},
            {split_sql(split)}, true
        )"""
    ).to_arrow_table()
    return Trend(typed, tokens, grouping, scale, ignore_case, smooth, split, rows)
