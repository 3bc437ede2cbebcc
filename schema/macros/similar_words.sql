-- One row per other word, by the cosine of their vectors of positive PMI with the words up to `width`
-- tokens away in a sentence. Words seen fewer than `min_count` times are neither compared nor contexts.
-- PMI overrates rare words, so by default that is 1, and 1 more for each 100,000 tokens, up to 20.
create or replace macro similar_words(target_word, width := 2, min_count := null, split := 'all') as table
with kept as materialized (
    select word_id, word
    from lm_word_counts() as words
    where words.split = split and (
        word = target_word
        or count >= coalesce(min_count, (select least(20, 1 + sum(tokens) // 100000) from lm_documents))
    )
),
ordered_pairs as materialized (
    select least(earlier, later) as a, greatest(earlier, later) as b, count(*) as count
    from (
        select unnest(word_ids[:-distance - 1]) as earlier, unnest(word_ids[distance + 1:]) as later
        from lm_stream(split), range(1, width + 1) as distances(distance)
        where len(word_ids) > distance
    )
    where earlier in (select word_id from kept) and later in (select word_id from kept)
    group by a, b
),
pairs as not materialized (
    select a as word_id, b as context_id, case when a = b then 2 * count else count end as count
    from ordered_pairs
    union all
    select b, a, count from ordered_pairs where a != b
),
margins as materialized (select word_id, sum(count)::double as margin from pairs group by word_id),
vectors as materialized (
    select pairs.word_id, context_id,
        log2(count * (select sum(margin) from margins) / (own.margin * context.margin)) as pmi
    from pairs
    left join margins as own on own.word_id = pairs.word_id
    left join margins as context on context.word_id = context_id
    where pmi > 0
),
target as materialized (
    select context_id, pmi as target_pmi
    from vectors semi join (from kept where word = target_word) using (word_id)
),
cosines as (
    select
        word_id,
        sum(pmi * target_pmi) / sqrt(sum(pmi * pmi) * (select sum(target_pmi ** 2) from target))
            as similarity
    from vectors
    left join target using (context_id)
    group by word_id
)
select word, similarity
from cosines
join kept using (word_id)
where similarity > 0 and word != target_word
order by round(similarity, 12) desc, word;
