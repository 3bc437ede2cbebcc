-- A model in back-off form: one row per n-gram of train that occurs more often than its cutoff, with its
-- probability and the back-off weight of its context. The rows are the unigrams, and the n-grams whose
-- context ends in a word from `first_id` to `last_id` and is made of `context_ids`, unless that is NULL.
create or replace macro lm_backoff_rows(
    method, model_order, given, cutoffs, first_id, last_id, context_ids
) as table
with continuing_1 as not materialized (from lm_counts_1),
kept_1 as not materialized (from lm_counts_1 where train_count > cutoffs[1] or w1 <= {{ END }}),
{% for n in orders[1:] %}
{% for name, length in [("contexts", n - 1), ("continuing", n)] %}
{{ name }}_{{ length }} as not materialized (
    from lm_counts_{{ length }}
    where w{{ n - 1 }} between first_id and last_id
        {% for w in words(1, n - 1) %}
        and (context_ids is null or list_contains(context_ids, {{ w }}))
        {% endfor %}
),
{% endfor %}
kept_{{ n }} as not materialized (from continuing_{{ n }} where train_count > cutoffs[{{ n }}]),
{% endfor %}
models as (
    from lm_models(
        'kept', 'contexts', 'continuing', model_order, given,
        method in ({% for method in methods if "lower_mass" in method.arguments %}'{{ method.name }}', {% endfor %}''),
        cutoffs
    )
),
model as (from lm_model('models', method, model_order))
select
    length,
    {{ words(1, order) }},
    case
        when word_id = {{ START }} then 0
        when is_prediction then probability
        {% for method in methods if method.top_order_only %}
        when method = '{{ method.name }}' then {{ 0 if method.gives_zeros else "1 / vocabulary_size" }}
        {% endfor %}
        else probability
    end as probability,
    case
        {% for method in methods if method.top_order_only %}
        when method = '{{ method.name }}' and not is_prediction then 1
        {% endfor %}
        else context_backoff
    end as context_backoff,
    train_count,
    context_count::bigint as context_count
from lm_with_backoffs('model', method);

-- The back-off weight of a context that train lacks.
create or replace macro lm_unseen_backoff(method, given) as table
with no_evidence as (
    select
        * replace (2 as length),
        2 as top,
        {% for kind in ["", "adjusted_"] %}
        {% for column in EVIDENCE %}0::double as {{ kind }}{{ column }}, {% endfor %}0 as {{ kind }}pruned_share,
        {% endfor %}
        {% for method in methods %}
        0 as {{ method.name }}_lower, 0 as {{ method.name }}_lower_mass,
        {% endfor %}
    from lm_estimates(given, 0)
    where length = {{ order }}
)
select context_backoff from lm_with_backoffs('no_evidence', method);
