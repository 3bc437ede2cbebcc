-- One row per split with text in the scope, unless train is empty: how well a model predicts it,
-- from the model's rows for that scope.
-- cross_entropy = -log2_likelihood / (tokens + sentences)
create or replace macro lm_evaluate(model_rows, model_order, scope) as table
with scored as (
    select
        split,
        case split {{ splits | each("when '{0}' then {0}_count", ' ') }} end::bigint as weight,
        word_id,
        probability > 0 as possible,
        weight * log2(case when possible then probability else 1 end) as log2_likelihood,
        note
    from query_table(model_rows),
        unnest(case scope when 'held_out' then ['dev', 'test'] else [scope] end) as named(split)
    where length = 0 or lm_is_prediction(length, w1, model_order)
),
sums as (
    select
        split,
        any_value(note) as note,
        sum(case when word_id = {{ END }} then weight else 0 end)::bigint as sentences,
        sum(case when word_id != {{ END }} then weight else 0 end)::bigint as tokens,
        sum(case when word_id = {{ UNKNOWN }} then weight else 0 end)::bigint as oov,
        sum(case when possible then 0 else weight end)::bigint as zero_probability,
        fsum(log2_likelihood) as possible_log2_likelihood,
        fsum(case when word_id != {{ UNKNOWN }} then log2_likelihood else 0 end) as known_log2_likelihood,
        sum(case when word_id != {{ UNKNOWN }} and possible then weight else 0 end) as known
    from scored
    group by split
)
select
    split,
    sentences,
    tokens,
    oov,
    zero_probability,
    case when zero_probability > 0 then '-inf'::double else possible_log2_likelihood end as log2_likelihood,
    abs(log2_likelihood) / (tokens + sentences) as cross_entropy,
    2 ** cross_entropy as perplexity,
    2 ** (-known_log2_likelihood / nullif(known, 0)) as perplexity_known,
    note
from sums
where sentences > 0 and (select train_count > 0 from lm_counts_1 where w1 = {{ END }});
