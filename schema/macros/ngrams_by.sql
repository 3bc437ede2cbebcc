-- One row per value of a metadata field and n-gram in the documents with that value, markers included,
-- as in `ngrams`. It reads the token stream, so n may be above the store's order.
create or replace macro ngrams_by(field, n, split := 'all') as table
with labels as materialized (
    select document_id, lm_field(metadata, source, field) as value
    from lm_present_documents()
    where value is not null
),
padded as (
    select value, [{{ START }}] || word_ids || [{{ END }}] as ids
    from lm_stream(split)
    join labels using (document_id)
),
counted as (
    select value, gram, count(*) as count
    from (select value, unnest([ids[i:i + n - 1] for i in range(1, len(ids) - n + 2)]) as gram from padded)
    group by value, gram
)
select value, coalesce(array_to_string(spelled[:-2], ' '), '') as context, spelled[-1] as word, count
from (select value, lm_spelled(gram) as spelled, count from counted)
union all by name
select null::varchar as value
where case
    when not coalesce(n >= 1, false) then error('n must be 1 or more')
    when split not in {{ splits + ['all'] }} then error('split must be train, dev, test or all')
    else not lm_known_field(field)
end;
