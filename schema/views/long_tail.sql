-- One row per split with text: how unevenly its tokens are spread over its words.
-- hapax_share: Share of the types that are seen once
-- types_for_50: The fewest types that cover 50% of the tokens
-- types_for_90: The same for 90%
-- types_for_99: The same for 99%
create or replace view long_tail as
with bands as (
    select
        split, count, types,
        sum(count * types) over (partition by split) as all_tokens,
        sum(count * types) over (partition by split order by count desc) - count * types as tokens_before
    from lm_frequency_spectrum()
)
select
    split,
    sum(count * types)::bigint as tokens,
    sum(types)::bigint as types,
    sum(case when count = 1 then types else 0 end) / sum(types) as hapax_share,
    {% for percent in (50, 90, 99) %}
    sum(
        least(types, greatest(0, ceil(({{ percent }} * all_tokens - 100 * tokens_before) / (100 * count))))
    )::bigint
        as types_for_{{ percent }},
    {% endfor %}
from bands
group by split;
