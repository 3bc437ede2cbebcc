-- One row, unless the split or train is empty: how well a model in back-off form predicts a split.
-- cross_entropy = -log2_likelihood / (tokens + sentences)
create or replace macro lm_evaluate(model_rows, model_order, split) as table
with probes as (from lm_split_probes(model_order, split)),
scored as (
    select
        weight,
        word_id,
        probability > 0 as possible,
        weight * log2(if(possible, probability, 1)) as log2_likelihood
    from lm_score('probes', model_rows)
),
sums as (
    select
        sum(if(word_id = {{ END }}, weight, 0))::bigint as sentences,
        sum(if(word_id != {{ END }}, weight, 0))::bigint as tokens,
        sum(if(word_id = {{ UNKNOWN }}, weight, 0))::bigint as oov,
        sum(if(possible, 0, weight))::bigint as zero_probability,
        fsum(log2_likelihood) as possible_log2_likelihood,
        fsum(if(word_id != {{ UNKNOWN }}, log2_likelihood, 0)) as known_log2_likelihood,
        sum(if(word_id != {{ UNKNOWN }} and possible, weight, 0)) as known
    from scored
)
select
    sentences,
    tokens,
    oov,
    zero_probability,
    if(zero_probability > 0, '-inf'::double, possible_log2_likelihood) as log2_likelihood,
    abs(log2_likelihood) / (tokens + sentences) as cross_entropy,
    2 ** cross_entropy as perplexity,
    2 ** (-known_log2_likelihood / nullif(known, 0)) as perplexity_known,
    (select any_value(note) from query_table(model_rows) where length = 0) as note
from sums
where sentences > 0 and (select train_count > 0 from lm_counts_1 where w1 = {{ END }});
