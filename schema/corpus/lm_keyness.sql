-- One row per word of a relation with `word`, `count` and `reference_count`, the most typical first.
-- log_likelihood is negative for a word that is more frequent in the reference.
create or replace macro lm_keyness(word_counts) as table
with totals as (
    select *, sum(count) over ()::double as tokens, sum(reference_count) over ()::double as reference_tokens
    from query_table(word_counts)
)
select
    word,
    count::bigint as count,
    reference_count::bigint as reference_count,
    sign(count / tokens - reference_count / reference_tokens)
        * lm_log_likelihood(count::double, count + reference_count, tokens, tokens + reference_tokens)
        as log_likelihood,
    -- Half an occurrence stands in for none, so that the ratio is finite.
    log2(greatest(count, 0.5) / tokens / (greatest(reference_count, 0.5) / reference_tokens)) as log2_ratio
from totals
where tokens > 0 and reference_tokens > 0
order by log_likelihood desc, word;
