-- One row per split, and one for all.
-- documents: Documents with a sentence in the split; under all, every document
-- hapaxes: Words seen once
-- entropy: Entropy of the word frequencies, in bits
create or replace view corpus_stats as
with document_counts as (
    select split, count(distinct document_id) as documents from lm_stream('all') group by split
    union all
    select 'all', count(*) from lm_documents where not repeated
),
word_stats as (
    select
        split,
        sum(count * types)::bigint as tokens,
        sum(types)::bigint as type_count,
        sum(case when count = 1 then types else 0 end)::bigint as hapaxes,
        greatest(0, log2(tokens) - fsum(types * count * log2(count)) / tokens) as entropy
    from lm_frequency_spectrum()
    group by split
)
select
    split,
    coalesce(documents, 0) as documents,
    {{ split_count('split') }} as sentences,
    coalesce(tokens, 0) as tokens,
    coalesce(type_count, 0) as types,
    coalesce(hapaxes, 0) as hapaxes,
    entropy
from unnest({{ splits + ['all'] }}) with ordinality as splits(split, place)
cross join (from lm_counts_1 where w1 = {{ END }})
left join document_counts using (split)
left join word_stats using (split)
order by place;
