-- One row per probe, with its probability under a model in back-off form: that of the longest
-- n-gram in the model, times the back-off weights of the longer contexts.
-- A probe is a prediction: its word is in the last w column, its context in those before, and NULL
-- stands before <s>.
create or replace macro lm_score(probes, model) as table
select
    probes.*,
    probes.w{{ order }} as word_id,
    {% for n in orders[1:] | reverse %}
    coalesce(gram_{{ n }}.probability, coalesce(
        context_{{ n }}.backoff, case when probes.w{{ order - n + 1 }} is null then 1 else unseen.backoff end
    ) *
    {% endfor %}
    gram_1.probability{{ ')' * (order - 1) }} as probability,
    case
        {% for n in orders | reverse %}
        when gram_{{ n }}.probability is not null then {{ n }}
        {% endfor %}
    end as matched
from query_table(probes) as probes
cross join (select any_value(backoff) as backoff from query_table(model) where length = 0) as unseen
{% for n in orders %}
{% set gram = words(order - n + 1, order) %}
left join query_table(model) as gram_{{ n }}
    on gram_{{ n }}.length = {{ n }} and {{ matching('probes', gram, 'gram_%d' % n) }}
{% if n > 1 %}
left join query_table(model) as context_{{ n }}
    on context_{{ n }}.length = {{ n - 1 }} and context_{{ n }}.backoff is not null
    and {{ matching('probes', gram[:-1], 'context_%d' % n) }}
{% endif %}
{% endfor %};
