"""Where a phrase occurs, and in what forms."""

from dataclasses import dataclass

from duckdb import DuckDBPyConnection, DuckDBPyRelation

from lmstore.analytics.arguments import limit_sql, list_sql, split_sql
from lmstore.analytics.fields import Grouping
from lmstore.errors import check_range
from lmstore.storage.connection import literal


@dataclass(frozen=True)
class Search:
    """A phrase's tokens, which may hold wildcards, and the text to look in."""

    tokens: list[str]
    ignore_case: bool = False
    split: str = "all"
    within: tuple[Grouping, str] | None = None
    """Only the documents that a grouping gives this value."""

    @property
    def occurrences(self) -> str:
        """A query for the places at which the phrase starts."""
        query = (
            f"from lm_occurrences([{list_sql(self.tokens)}], {bool(self.ignore_case)}, "
            f"{split_sql(self.split)}, wildcards := true)"
        )
        if self.within is None:
            return query
        grouping, value = self.within
        documents = f"{grouping.labels} where value = {literal(value)}"
        return f"{query} semi join ({documents}) using (document_id)"


def passages(
    session: DuckDBPyConnection, search: Search, window: int, limit: int | None, skip: int = 0
) -> DuckDBPyRelation:
    """The rows of `concordance`, less the first `skip`."""
    check_range("window", window, 0, 10_000)
    return session.sql(
        f"with found as materialized ({search.occurrences}) "
        f"from lm_contexts('found', {window}, {limit_sql(limit)}, {limit_sql(skip)})"
    )


def forms(session: DuckDBPyConnection, search: Search, limit: int) -> DuckDBPyRelation:
    """The commonest n-grams that match, each beside the totals of matches, forms and documents."""
    return session.sql(
        f"""
        with found as materialized ({search.occurrences}),
        counted as materialized (
            select match_ids, count(*) as count from lm_surroundings('found', 0) group by match_ids
        )
        select
            array_to_string(lm_spelled(match_ids), ' ') as ngram,
            count,
            (select count(*) from found) as matches,
            (select count(*) from counted) as forms,
            (select count(distinct document_id) from found) as documents
        from (from counted order by count desc, match_ids limit {limit_sql(limit)})
        order by count desc, ngram"""
    )
