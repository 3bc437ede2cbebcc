{# From evidence to probabilities: one pass up the orders, with a column for each method.

   A formula's arguments are found by name, so that at each order this calls, among others,

       lm_kneser_ney(count, total, ..., kneser_ney_d1, ..., kneser_ney_lower) as p_kneser_ney
       lm_kneser_ney(adjusted_count, adjusted_total, ..., adjusted_kneser_ney_d1, ..., kneser_ney_lower)
           as p_adjusted_kneser_ney

   The first (method.as_top) is for the model that has this order as its top. The second
   (method.as_lower) is for higher models, and is the next order's kneser_ney_lower. Most methods have
   one column for both. DuckDB does not compute the columns that a query leaves unused.
#}
{% from "fragments.sql" import probability, backoff with context %}
-- One row per wanted n-gram and `top`, the order of a model that holds it, up to `highest_order`, with its
-- probability under each method, as in p_kneser_ney. An n-gram `is_prediction` if it is a word with all the
-- context that the model sees, and `matched` is the length of its longest suffix that train has.
--
-- The first three arguments name a relation for each length: 'a' stands for a_1, a_2 and so on. `ngrams`
-- are the wanted ones, which include their own suffixes. The other two are as in lm_contexts_1.
-- `method` is the one whose column will be read, or 'all', or NULL if only n-grams of train will be.
-- It also picks the `context_backoff`, which is that of the model of the highest order.
-- Unless they are NULL, every wanted n-gram's context ends in a word from `first_id` to `last_id`.
create or replace macro lm_models(
    ngrams, contexts, continuing, highest_order, method, given, cutoffs, first_id, last_id
) as table
with estimates as (from lm_estimates(given, cutoffs[1]))
{% for n in orders %}
{% set h = words(1, n - 1) %}
, seen_{{ n }} as (
    from lm_contexts_{{ n }}(contexts || '_{{ n - 1 }}', continuing || '_{{ n }}', cutoffs[{{ n }}])
)
, level_{{ n }} as (
    select
        {{ words(1, n) }}, word_id, matched, train_count, dev_count, test_count, context_count,
        {% for method in methods %}
        {% for formula in method.formulas if n < order or not formula.adjusted %}
        {{ probability(formula) }} as p_{{ formula.name }},
        {% endfor %}
        {% endfor %}
        case
            {% for method in methods %}
            {% if method.adjusted_counts and n < order %}
            when method = '{{ method.name }}' and {{ n }} < highest_order then {{ backoff(method.as_lower) }}
            {% endif %}
            when method = '{{ method.name }}' then {{ backoff(method.as_top) }}
            {% endfor %}
        end as context_backoff
    from (
        select
            grams.*,
            estimates.* replace ({{ n }} as length),
            {% if n == 1 %}
            case when grams.train_count > 0 then w1 else {{ UNKNOWN }} end as word_id,
            1 as matched,
            {% else %}
            below.word_id,
            case when grams.train_count > 0 then {{ n }} else below.matched end as matched,
            {% endif %}
            {% for method in methods %}
            {% if n == 1 or method.top_order_only %}
            1 / vocabulary_size as {{ method.name }}_lower,
            {% else %}
            below.p_{{ method.as_lower.name }} as {{ method.name }}_lower,
            {% endif %}
            {% if "lower_mass" in method.arguments %}
            {% if n == 1 %}0{% else %}masses.of_{{ method.name }}{% endif %} as {{ method.name }}_lower_mass,
            {% endif %}
            {% endfor %}
        from lm_evidence_{{ n }}(ngrams || '_{{ n }}', 'seen_{{ n }}', cutoffs[{{ n }}]) as grams
        {% if n > 1 %}
        left join level_{{ n - 1 }} as below
            on true {% for i in range(1, n) %} and below.w{{ i }} = grams.w{{ i + 1 }} {% endfor %}

        left join lm_lower_masses_{{ n }}(
            ngrams || '_{{ n }}', 'seen_{{ n - 1 }}', 'estimates', method, cutoffs, first_id, last_id
        ) as masses
            on true {% for w in h %} and masses.{{ w }} = grams.{{ w }} {% endfor %}

        {% endif %}
        cross join estimates
        where estimates.length = {{ n }} and {{ n }} <= highest_order
    )
)
{% endfor %}
{% for n in orders %}
{% set columns %}
    {{ n }} as length,
    {% for w in words(1, order) %}{{ w if loop.index <= n else "null::integer" }} as {{ w }}, {% endfor %}

    word_id, matched, train_count, dev_count, test_count, context_count, context_backoff,
{%- endset %}
select
{{ columns }}
    {{ n }} as top,
    {% if n == 1 %}w1 != {{ START }}{% else %}true{% endif %} as is_prediction,
    {% for method in methods %}p_{{ method.name }}, {% endfor %}

from level_{{ n }}
{% if n < order %}
union all
-- Near the start of a sentence, a higher model has no more context than this.
select
{{ columns }}
    top,
    {% if n == 1 %}false{% else %}w1 = {{ START }}{% endif %},
    {% for method in methods %}p_{{ method.as_lower.name }}, {% endfor %}

from level_{{ n }}, unnest({{ orders[n:] }}) as higher(top)
where {{ n }} < highest_order and top <= highest_order
union all
{% endif %}
{% endfor %};

-- The rows of one model, from a relation of lm_models, with that model's `probability`.
create or replace macro lm_model(models, method, model_order) as table
select
    *,
    case method
        {% for method in methods %}
        when '{{ method.name }}' then p_{{ method.name }}
        {% endfor %}
    end as probability
from query_table(models)
where top = model_order;
