-- The rows of `trend` for a relation of labels, with each phrase's number and each value's place.
create or replace macro lm_trend(phrases, labels, ignore_case, smooth, in_split, wildcards) as table
with by_document as (
    select document_id, sum(len(word_ids)) as tokens from lm_stream(in_split) group by document_id
),
sizes as (
    select value, any_value(place) as place, sum(tokens)::bigint as tokens
    from by_document
    join query_table(labels) using (document_id)
    group by value
),
hits as (
    select phrase_id, value, count(*) as count
    from lm_occurrences(phrases, ignore_case, in_split, wildcards := wildcards)
    join query_table(labels) using (document_id)
    group by phrase_id, value
)
select
    array_to_string(listed.tokens, ' ') as phrase,
    value,
    coalesce(hits.count, 0) as count,
    sizes.tokens,
    coalesce(hits.count, 0) / sizes.tokens as relative_frequency,
    -- A value such as 'unknown' is no neighbour of the last year.
    avg(coalesce(hits.count, 0) / sizes.tokens) over (
        partition by phrase_id, place is null
        order by place, try_cast(value as double), value
        rows between smooth preceding and smooth following
    ) as moving_average,
    phrase_id,
    place
from unnest(phrases::varchar[][]) with ordinality as listed(tokens, phrase_id)
cross join sizes
left join hits using (phrase_id, value)
order by phrase_id, place nulls last, try_cast(value as double), value;
