{% from "fragments.sql" import backoff with context %}
-- A model in back-off form: one row per n-gram of train that occurs more often than its cutoff, with its
-- probability and the back-off weight of its context. The rows are the unigrams, and the n-grams whose
-- context ends in a word from `first_id` to `last_id` and is made of `context_ids`, unless that is NULL.
create or replace macro lm_backoff_rows(
    method, model_order, given, cutoffs, first_id, last_id, context_ids
) as table
with kept_1 as (from lm_counts_1 where train_count > cutoffs[1] or w1 <= {{ END }}),
{% for n in orders[1:] %}
{% for name, length in [("contexts", n - 1), ("continuing", n), ("kept", n)] %}
{{ name }}_{{ length }} as (
    from lm_ngrams_{{ length }}()
    where w{{ n - 1 }} between first_id and last_id
        {% if name != "continuing" %}
        and train_count > cutoffs[{{ length }}]
        {% endif %}
        {% for w in words(1, n - 1) %}
        and (context_ids is null or list_contains(context_ids, {{ w }}))
        {% endfor %}
),
{% endfor %}
{% endfor %}
models as (
    from lm_models('kept', 'contexts', 'continuing', model_order, method, given, cutoffs, first_id, last_id)
),
model as (from lm_model('models', method, model_order))
select
    length,
    {{ words(1, order) }},
    case
        when length = 1 and w1 = {{ START }} then 0
        when is_prediction then probability
        {% for method in methods if method.top_order_only %}
        when method = '{{ method.name }}' then {{ 0 if method.gives_zeros else "(select 1 / (count(*) - 1) from kept_1)" }}
        {% endfor %}
        else probability
    end as probability,
    case
        {% for method in methods if method.top_order_only %}
        when method = '{{ method.name }}' and not is_prediction then 1
        {% endfor %}
        else context_backoff
    end as context_backoff
from model;

-- The back-off weight of a context that train lacks.
create or replace macro lm_unseen_backoff(method, given) as table
select
    case method
        {% for method in methods %}
        when '{{ method.name }}' then {{ backoff(method.as_top) }}
        {% endfor %}
    end as backoff
from (
    select
        * replace (2 as length),
        {% for column in EVIDENCE %}0::double as {{ column }}, {% endfor %}0 as pruned_share,
        {% for method in backoff_methods %}0 as {{ method.name }}_lower_mass, {% endfor %}

    from lm_estimates(given, 0)
    where length = {{ order }}
);
