{% import "fragments.sql" as shared with context %}
-- One row per token of a sentence, and one for its end: the probability, the surprisal in bits,
-- and the order of the n-gram that matched.
create or replace macro score_tokens(tokens, {{ shared.model_options() }}) as table
with lm_sentence as materialized (
    select 1 as id, [token for token in tokens::varchar[] if token not in ('<s>', '</s>')] as items
),
predictions as materialized (from lm_token_predictions('lm_sentence', n))
select
    position,
    coalesce((select items from lm_sentence)[position], '</s>') as token,
    word_id = {{ UNKNOWN }} as oov,
    probability,
    abs(lm_log2(probability)) as surprisal,
    matched
from lm_scored_text('predictions', smoothing, n, {{ shared.given() }})
order by position;
