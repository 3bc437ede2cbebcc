-- One row per phrase and value of a metadata field: the phrase's count over the tokens of the
-- documents with that value. The moving average takes in `smooth` values on each side.
create or replace macro trend(phrases, field, ignore_case := true, smooth := 0, split := 'all') as table
with labels as materialized (
    select document_id, lm_field(metadata, source, field) as value from documents where value is not null
),
sizes as (
    select value, sum(len(word_ids))::bigint as tokens
    from lm_stream(split)
    join labels using (document_id)
    group by value
),
hits as (
    select phrase_id, value, count(*) as count
    from lm_occurrences(phrases, ignore_case, split)
    join labels using (document_id)
    group by phrase_id, value
)
select
    array_to_string(listed.tokens, ' ') as phrase,
    value,
    coalesce(hits.count, 0) as count,
    sizes.tokens,
    coalesce(hits.count, 0) / sizes.tokens as relative_frequency,
    avg(coalesce(hits.count, 0) / sizes.tokens) over (
        partition by phrase_id
        order by try_cast(value as double), value
        rows between smooth preceding and smooth following
    ) as moving_average
from unnest(phrases::varchar[][]) with ordinality as listed(tokens, phrase_id)
cross join sizes
left join hits using (phrase_id, value)
order by phrase_id, try_cast(value as double), value;
