-- One row per checkpoint, about 20 for each tenfold growth: how many types the first so many tokens of
-- a split hold. `k` and `beta` fit Heaps' law, types = k * tokens^beta, by least squares on the logs.
create or replace macro vocabulary_growth(split := 'all') as table
with starts as materialized (
    select document_id, position, len(word_ids) as length,
        (sum(length) over (order by document_id, position rows unbounded preceding))::bigint - length
            as tokens_before
    from lm_stream(split)
),
firsts as (
    select min(token_number) as token_number
    from (
        select unnest(word_ids) as word_id, tokens_before + unnest(range(1, length + 1)) as token_number
        from lm_sentences
        join starts using (document_id, position)
    )
    group by word_id
),
checkpoints as (
    select distinct least(total, round(10 ** (step / 20)))::bigint as tokens
    from range(241) as steps(step), (select sum(length) as total from starts)
    where total > 0
),
new_types as (
    select tokens, count(*) as types
    from firsts asof join checkpoints on token_number <= tokens
    group by tokens
),
growth as (
    select tokens, (sum(coalesce(new_types.types, 0)) over (order by tokens))::bigint as types
    from checkpoints
    left join new_types using (tokens)
),
-- In the first tokens nearly every word is new, which says nothing of the law.
heaps as (
    select exp(regr_intercept(ln(types), ln(tokens))) as k, regr_slope(ln(types), ln(tokens)) as beta
    from growth
    where tokens >= (select sqrt(max(tokens)) from growth)
)
select tokens, types, k, beta from growth, heaps order by tokens;
