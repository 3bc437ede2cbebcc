-- One row per token of a sentence, and one for its end: the probability, the surprisal in bits,
-- and the order of the n-gram that matched.
create or replace macro score_tokens(
    tokens, n := {{ order }}, smoothing := 'kneser_ney'{{ all_parameters | declared }}
) as table
with sentence as materialized (select 1 as sentence_id, word_ids from lm_word_ids(lm_unmarked(tokens))),
model as materialized (
    from lm_model(
        smoothing, n, 'contexts', (select word_ids || [{{ START }}] from sentence)
        {{- all_parameters | passed }}
    )
),
probes as (from lm_sentence_probes('sentence', n))
select
    position,
    coalesce(lm_unmarked(tokens)[position], '</s>') as token,
    word_id = {{ UNKNOWN }} as oov,
    probability,
    case when probability > 0 then abs(log2(greatest(probability, 1e-300))) else 'inf'::double end
        as surprisal,
    matched
from lm_score('probes', 'model')
order by position;
