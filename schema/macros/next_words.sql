{% import "fragments.sql" as shared with context %}
-- One row per word of the vocabulary, likeliest first: its probability as the next word of a
-- sentence that begins with the tokens of `context`.
create or replace macro next_words(context, {{ shared.model_options() }}) as table
with lm_opening as (select 0 as id, coalesce(context::varchar[], []) as items),
history as materialized (from lm_token_predictions('lm_opening', n)),
-- The last prediction in the history is of its end. Each word takes the place of that end.
predictions as materialized (
    from history
    union all
    select last.* replace (1 as id, candidates.w1 as w{{ order }})
    from (from history order by position desc limit 1) as last, lm_counts_1 as candidates
    where candidates.w1 = {{ UNKNOWN }} or train_count > 0 and candidates.w1 != {{ START }}
)
select word, probability
from lm_scored_text('predictions', smoothing, n, {{ shared.given() }})
left join lm_words using (word_id)
where id is distinct from 0
order by probability desc, word;
