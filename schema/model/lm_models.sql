{# From evidence to probabilities: one pass up the orders, with a column for each method.

   A formula's arguments are found by name, so that at each order this calls, among others,

       lm_kneser_ney(count, total, ..., kneser_ney_d1, ..., kneser_ney_lower) as p_kneser_ney
       lm_kneser_ney(adjusted_count, adjusted_total, ..., adjusted_kneser_ney_d1, ..., kneser_ney_lower)
           as p_adjusted_kneser_ney

   The first is for the model that has this order as its top (method.as_top). The second is for higher
   models (method.as_lower), and is the next order's kneser_ney_lower. Most methods have one for both.
   DuckDB does not compute the columns that a query leaves unused.
#}
{% macro probability(formula) %}
{% set method = formula.method %}
{% if "pruned" in method.arguments %}
lm_{{ method.name }}({{ formula.columns }})
{%- else %}
(1 - {{ formula.kind }}pruned_share) * lm_{{ method.name }}({{ formula.columns }})
    + {{ formula.kind }}pruned_share * {{ method.name }}_lower
{%- endif %}
{% endmacro %}

-- The share of a context's counts that pruning passes to the order below.
create or replace macro lm_pruned_share(total, pruned, cutoff) as
case when cutoff = 0 then 0 when pruned = 0 then 0 else pruned / (total + pruned) end;

-- One row per wanted n-gram and `top`, the order of a model that holds it, up to `highest_order`, with its
-- evidence and its probability under each method, as in p_kneser_ney.
-- The first three arguments name a relation for each length: 'a' stands for a_1, a_2 and so on. `ngrams`
-- are the wanted n-grams, and include their own suffixes; the other two are as in lm_contexts_1.
-- Unless `for_unseen`, only the probabilities of n-grams that occur in train can be relied on.
-- is_prediction: Whether the n-gram is a word with all the context that the model sees
create or replace macro lm_models(
    ngrams, contexts, continuing, highest_order, given, for_unseen, cutoffs
) as table
with estimates as materialized (from lm_estimates(given, cutoffs[1])),
{% for n in orders %}
{% set h = words(1, n - 1) %}
level_{{ n }} as (
    select
        *,
        {% for method in methods %}
        {% for formula in method.formulas if n < order or not formula.adjusted %}
        {{ probability(formula) }} as p_{{ formula.name }},
        {% endfor %}
        {% endfor %}
    from (
        select
            grams.*,
            estimates.* replace ({{ n }} as length),
            grams.w{{ n }} as word_id,
            lm_pruned_share(total, pruned, cutoffs[{{ n }}]) as pruned_share,
            {% if n < order %}
            lm_pruned_share(adjusted_total, adjusted_pruned, cutoffs[{{ n }}]) as adjusted_pruned_share,
            {% endif %}
            {% if n == 1 %}
            1 as matched,
            {% else %}
            case when count > 0 then {{ n }} else below.matched end as matched,
            {% endif %}
            {% for method in methods %}
            {% if n == 1 or method.top_order_only %}
            1 / vocabulary_size as {{ method.name }}_lower,
            {% else %}
            below.p_{{ method.as_lower.name }} as {{ method.name }}_lower,
            {% endif %}
            {% if "lower_mass" in method.arguments %}
            {{ "masses." ~ method.name if n > 1 else 0 }} as {{ method.name }}_lower_mass,
            {% endif %}
            {% endfor %}
        from lm_evidence_{{ n }}(
            ngrams || '_{{ n }}', contexts || '_{{ n - 1 }}', continuing || '_{{ n }}', cutoffs[{{ n }}]
        ) as grams
        {% if n > 1 %}
        left join (
            select
                {{ h }},
                matched,
                {% for method in methods %}p_{{ method.as_lower.name }}, {% endfor %}

            from level_{{ n - 1 }}
        ) as below
            on true {% for i in range(1, n) %} and below.w{{ i }} = grams.w{{ i + 1 }} {% endfor %}

        left join (
            from lm_lower_masses_{{ n }}(contexts, continuing, 'estimates', cutoffs) where for_unseen
        ) as masses
            on true {% for w in h %} and masses.{{ w }} = grams.{{ w }} {% endfor %}

        {% endif %}
        cross join (from estimates where length = {{ n }}) as estimates
        where {{ n }} <= highest_order
    )
){{ "," if not loop.last }}
{% endfor %}
{% for n in orders %}
select {{ n }} as top, {{ "true" if n > 1 else "w1 != " ~ START }} as is_prediction, *
from level_{{ n }}
{% if n < order %}
union all by name
-- Near the start of a sentence, a higher model has no more context than this.
select
    top,
    {{ "w1 = " ~ START if n > 1 else "false" }} as is_prediction,
    level_{{ n }}.* replace (
        {% for method in methods %}
        p_{{ method.as_lower.name }} as p_{{ method.name }},
        {% endfor %}
    )
from level_{{ n }}, unnest({{ orders[n:] }}) as higher(top)
where {{ n }} < highest_order and top <= highest_order
union all by name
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

-- The rows of one model, from a relation of lm_models, with `context_backoff`: what a word that was not
-- seen after the row's context gets of its probability at the order below.
create or replace macro lm_with_backoffs(model_rows, method) as table
select
    *,
    vocabulary_size * case
        {% for method in methods %}
        {% if method.adjusted_counts and order > 1 %}
        when method = '{{ method.name }}' and length < top then {{ probability(method.as_lower) }}
        {% endif %}
        when method = '{{ method.name }}' then {{ probability(method.as_top) }}
        {% endfor %}
    end as context_backoff
from (
    select * replace (
        0 as count,
        {% if order > 1 %}
        0 as adjusted_count,
        {% endif %}
        {% for method in methods %}
        1 / vocabulary_size as {{ method.name }}_lower,
        {% endfor %}
    )
    from query_table(model_rows)
);
