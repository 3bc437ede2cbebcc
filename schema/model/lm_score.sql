-- One row per probe, with its probability under a model in back-off form: that of the longest
-- n-gram in the model, times the back-off weights of the longer contexts.
-- Columns p1, p2... and b1, b2... hold what was found at each order.
create or replace macro lm_score(probes, model) as table
with found as (
    select
        probes.*,
        probes.w{{ order }} as word_id,
        unseen.backoff as unseen_backoff,
        {% for n in orders %}
        {% if n > 1 %}
        context_{{ n }}.backoff as b{{ n - 1 }},
        {% endif %}
        gram_{{ n }}.probability as p{{ n }},
        {% endfor %}
    from query_table(probes) as probes
    cross join (select any_value(backoff) as backoff from query_table(model) where length = 0) as unseen
    {% for n in orders %}
    {% set gram = words(order - n + 1, order) %}
    left join (from query_table(model) where length = {{ n }}) as gram_{{ n }}
        on {{ matching('probes', gram, 'gram_%d' % n) }}
    {% if n > 1 %}
    left join (from query_table(model) where length = {{ n - 1 }} and backoff is not null) as context_{{ n }}
        on {{ matching('probes', gram[:-1], 'context_%d' % n) }}
    {% endif %}
    {% endfor %}
)
select
    *,
    {% for n in orders[1:] | reverse %}
    coalesce(p{{ n }}, coalesce(b{{ n - 1 }}, if(w{{ order - n + 1 }} is null, 1, unseen_backoff)) *
    {% endfor %}
    p1{{ ')' * (order - 1) }} as probability,
    case {% for n in orders | reverse %}when p{{ n }} is not null then {{ n }} {% endfor %}end as matched
from found;
