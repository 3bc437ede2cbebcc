-- The ten words, and the ten phrases of two words, whose share of a batch most exceeds their share of
-- the published store, by Dunning's log-likelihood. Punctuation and numbers are left out.
with sizes as (
    select
        (select sum(count) from batch_words)::double as tokens,
        (select sum(tokens) from placed_before)::double as earlier_tokens
),
lettered as materialized (
    select word_id, word from lm_words semi join batch_words on word_id = w1
    where regexp_matches(word, '\pL')
),
counts as (
    select
        1 as n,
        word as text,
        count,
        coalesce(train_count::bigint + dev_count + test_count, 0) as earlier_count
    from batch_words
    join lettered on word_id = w1
    left join published.lm_counts_1 using (w1)
    {% if order > 1 %}
    union all
    select 2, one.word || ' ' || two.word, count, coalesce(train_count::bigint + dev_count + test_count, 0)
    from (select w1, w2, count(*) as count from batch_pairs group by all having count(*) > 1)
    join lettered as one on one.word_id = w1
    join lettered as two on two.word_id = w2
    left join lm_count_rows('published.lm_counts_2_more', 'published.lm_counts_2_once') using (w1, w2)
    {% endif %}
),
scored as (
    select
        n,
        text,
        count,
        earlier_count * tokens / earlier_tokens as expected_count,
        lm_log_likelihood(count::double, count + earlier_count, tokens, tokens + earlier_tokens) as rise
    from counts, sizes
    where count > 1 and earlier_tokens > 0 and count > expected_count
)
select n, text, count, expected_count
from scored
qualify row_number() over (partition by n order by rise desc, text) <= 10
order by n, rise desc, text;
