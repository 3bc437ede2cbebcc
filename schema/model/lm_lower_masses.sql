{% from "fragments.sql" import in_part %}
{% for n in orders[1:] %}
-- One row per context h of the wanted {{ n }}-grams. For each back-off method, its `lower_mass`: the sum of
-- P(v | h') over the words v seen after h. Each v was seen after h' too, so this needs no recursion.
-- `seen` names the lm_contexts of the length below. There are no rows unless `method` needs them.
create or replace macro lm_lower_masses_{{ n }}(
    ngrams, seen, estimated, method, cutoffs, first_id, last_id
) as table
with stored as (from lm_ngrams_{{ n - 1 }}() where {{ in_part(n - 2) }}),
below as (
    select
        {{ words(1, n - 1) }},
        {% for method in backoff_methods %}
        1 / vocabulary_size as {{ method.name }}_lower,
        0 as {{ method.name }}_lower_mass,
        lm_{{ method.name }}({{ method.as_lower.columns }}) as p_{{ method.name }},
        {% endfor %}
    from lm_evidence_{{ n - 1 }}('stored', seen, cutoffs[{{ n - 1 }}]), query_table(estimated)
    where length = {{ n - 1 }} and train_count > 0 and context_count > 0
)
select
    {% for w in words(1, n - 1) %}grams.{{ w }}, {% endfor %}

    {% for method in backoff_methods %}
    fsum(p_{{ method.name }}) as of_{{ method.name }},
    {% endfor %}
from (from lm_ngrams_{{ n }}() where {{ in_part(n - 1) }}) as grams
join (select distinct {{ words(1, n - 1) }} from query_table(ngrams)) using ({{ words(1, n - 1) }})
left join below on true {% for i in range(1, n) %} and below.w{{ i }} = grams.w{{ i + 1 }} {% endfor %}

where grams.train_count > cutoffs[{{ n }}]
    and method in ('all'{% for method in backoff_methods %}, '{{ method.name }}'{% endfor %})
group by all;

{% endfor %}
