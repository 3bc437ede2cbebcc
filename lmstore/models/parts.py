"""Cuts a model into parts that each fit in memory.

A part is a range of word ids. It holds the n-grams whose context ends in one of those words. So it
also holds the shorter n-grams that they back off to, and needs only the unigrams besides.
"""

from itertools import pairwise

from duckdb import DuckDBPyConnection

from lmstore.schema import LAST_ID

WHOLE = range(LAST_ID + 1)

_BYTES_PER_WORD = 56
"""The memory that a query needs for each word of each n-gram in its part."""
_ENOUGH_PARTS = 100
"""Each part reads all the unigrams and contexts again, so more parts than this do not pay."""


def parts_of(
    session: DuckDBPyConnection, order: int, size: int, condition: str = "true"
) -> list[range]:
    """Each has about `size` of the n-grams that meet the condition, if memory allows."""
    lengths = range(2, order + 1)
    [(memory, tokens)] = session.execute("""
        select
            parse_formatted_bytes(current_setting('memory_limit')),
            sum(train_count::bigint + dev_count + test_count)
        from lm_counts_1
    """).fetchall()
    most_ngrams = tokens * len(lengths)
    size = min(max(size, most_ngrams // _ENOUGH_PARTS), memory // (_BYTES_PER_WORD * order))
    if most_ngrams <= size:
        return [WHOLE]
    sizes = " union all ".join(
        f"select w{n - 1} as word_id, count(*) as ngrams from lm_counts_{n} "
        f"where {condition} group by all"
        for n in lengths
    )
    starts = session.execute(f"""
        with running as (
            select word_id, sum(sum(ngrams)) over (order by word_id) - sum(ngrams) as earlier
            from ({sizes})
            group by word_id
        )
        select min(word_id) from running group by earlier // {size} order by all
    """).fetchall()
    bounds = [0, *(start for (start,) in starts[1:]), WHOLE.stop]
    return [range(*pair) for pair in pairwise(bounds)]
