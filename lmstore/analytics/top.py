"""The commonest n-grams that fit a pattern. The SQL depends on the pattern, so it is no macro."""

from lmstore.analytics.arguments import has_wildcard
from lmstore.schema import END, SPLITS, START
from lmstore.storage.connection import literal


def top_query(
    tokens: list[str], split: str, limit: str, markers: bool, stop_words: str | None
) -> str:
    """`stop_words` is a query for the words that no wildcard may match."""
    conditions = ["true"]
    for place, token in enumerate(tokens, 1):
        if token != "*":
            fitting = f"from lm_words where word like lm_like({literal(token)}) escape '\\'"
            conditions.append(f"w{place} in (select word_id {fitting})")
        if has_wildcard(token) and not markers:
            conditions.append(f"w{place} not in ({START}, {END})")
        if has_wildcard(token) and stop_words:
            conditions.append(f"w{place} not in (select word_id {stop_words})")
    count = " + ".join(f"{name}_count::bigint" for name in SPLITS if split in (name, "all"))
    places = range(1, len(tokens) + 1)
    words = ", ".join(f"w{place}" for place in places)
    # Words are spelled out only for the rows that reach the limit's count.
    return f"""
        with matching as not materialized (
            select {words}, {count} as count from lm_counts_{len(tokens)}
            where count > 0 and {" and ".join(conditions)}
        ),
        highest as (select count from matching order by count desc limit {limit}),
        shown as materialized (from matching where count >= (select min(count) from highest))
        select concat_ws(' ', {", ".join(f"t{place}.word" for place in places)}) as ngram, count
        from shown {" ".join(f"join lm_words t{at} on t{at}.word_id = w{at}" for at in places)}
        order by count desc, ngram
    """
