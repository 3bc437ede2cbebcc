{% for n in orders[1:] %}
-- One row per context h of a {{ n }}-gram. For each back-off method, its `lower_mass`: the sum of P(v | h')
-- over the words v seen after h. Each v was seen after h' too, so only a unigram needs the order below.
create or replace macro lm_lower_masses_{{ n }}(contexts, continuing, estimated, cutoffs) as table
with below as (
    select
        {{ words(1, n - 1) }},
        {% for method in methods if "lower_mass" in method.arguments %}
        1 / vocabulary_size as {{ method.name }}_lower,
        0 as {{ method.name }}_lower_mass,
        lm_{{ method.name }}({{ method.as_lower.columns }}) as p_{{ method.name }},
        {% endfor %}
    from lm_evidence_{{ n - 1 }}(
        continuing || '_{{ n - 1 }}', contexts || '_{{ n - 2 }}', continuing || '_{{ n - 1 }}', cutoffs[{{ n - 1 }}]
    )
    cross join (from query_table(estimated) where length = {{ n - 1 }})
    where train_count > 0
)
select
    {% for w in words(1, n - 1) %}grams.{{ w }}, {% endfor %}

    {% for method in methods if "lower_mass" in method.arguments %}
    fsum(p_{{ method.name }}) as "{{ method.name }}",
    {% endfor %}
from query_table(continuing || '_{{ n }}') as grams
left join below on true {% for i in range(1, n) %} and below.w{{ i }} = grams.w{{ i + 1 }} {% endfor %}

where train_count > cutoffs[{{ n }}]
group by all;

{% endfor %}
