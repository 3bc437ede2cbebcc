-- log2 of a probability, which is minus infinity for 0.
create or replace macro lm_log2(probability) as
case when probability > 0 then log2(probability) else '-inf'::double end;

-- Bits per prediction. The predictions are the tokens and the ends of the sentences.
create or replace macro lm_cross_entropy(log2_likelihood, predictions) as
(0 - log2_likelihood) / nullif(predictions, 0);

-- 2 to the power of the cross-entropy. It is infinite if any prediction had probability 0.
create or replace macro lm_perplexity(log2_likelihood, predictions) as
2 ** lm_cross_entropy(log2_likelihood, predictions);

-- One row per split with text, order, method and `marker`, which is <unk>, </s> or, for any word, the id
-- after those. `models` names a relation of lm_split_models for those splits.
create or replace macro lm_sums(models, in_splits) as table
with weighted as (
    select
        *,
        case split_name
            {% for split in splits %}
            when '{{ split }}' then {{ split }}_count
            {% endfor %}
        end::double as weight
    from query_table(models), unnest(in_splits) as named(split_name)
    where is_prediction and weight > 0
),
-- All methods are summed in one pass.
sums as materialized (
    select
        split_name,
        top,
        least(word_id, {{ END + 1 }}) as marker,
        sum(weight) as predictions,
        {% for method in methods %}
        sum(case when p_{{ method.name }} > 0 then 0 else weight end) as zeros_{{ method.name }},
        fsum(case when p_{{ method.name }} > 0 then weight * log2(p_{{ method.name }}) else 0 end)
            as log2_{{ method.name }},
        {% endfor %}
    from weighted
    group by all
)
{% for method in methods %}
select
    split_name, top, '{{ method.name }}' as method_name, marker, predictions,
    zeros_{{ method.name }} as zeros, log2_{{ method.name }} as log2_of_nonzero
from sums{{ ";" if loop.last else " union all" }}
{% endfor %}

-- The same, from the counts, for one part of the n-grams. The arguments are those of lm_split_models.
create or replace macro lm_split_sums(in_splits, highest_order, method, given, first_id, last_id) as table
with split_models as (
    from lm_split_models(
        in_splits, highest_order, case when in_splits = ['train'] then null else method end, given,
        first_id := first_id, last_id := last_id
    )
)
from lm_sums('split_models', in_splits);

-- One row per split, order and method in a relation of lm_sums: how well that model predicts the split.
-- There are no rows if train is empty.
create or replace macro lm_summaries(summed, given) as table
with totals as (
    select
        split_name,
        top,
        method_name,
        sum(case when marker = {{ END }} then predictions else 0 end)::bigint as sentences,
        sum(case when marker != {{ END }} then predictions else 0 end)::bigint as tokens,
        sum(case when marker = {{ UNKNOWN }} then predictions else 0 end)::bigint as oov,
        sum(zeros)::bigint as zero_probability,
        case when zero_probability > 0 then '-inf'::double else fsum(log2_of_nonzero) end as log2_likelihood,
        fsum(case when marker != {{ UNKNOWN }} then log2_of_nonzero else 0 end) as known_log2_likelihood,
        sum(case when marker != {{ UNKNOWN }} then predictions - zeros else 0 end) as known_predictions
    from query_table(summed)
    group by split_name, top, method_name
)
select
    split_name,
    top,
    method_name,
    sentences,
    tokens,
    oov,
    zero_probability,
    log2_likelihood,
    lm_cross_entropy(log2_likelihood, tokens + sentences) as cross_entropy,
    lm_perplexity(log2_likelihood, tokens + sentences) as perplexity,
    lm_perplexity(known_log2_likelihood, known_predictions) as perplexity_known,
    note
from totals
left join lm_notes(given) using (method_name, top)
where (select train_count > 0 from lm_counts_1 where w1 = {{ END }});

-- The same, from the counts. `method` is as in lm_models.
create or replace macro lm_evaluations(in_splits, highest_order, method, given) as table
with split_sums as (from lm_split_sums(in_splits, highest_order, method, given, null, null))
from lm_summaries('split_sums', given);
