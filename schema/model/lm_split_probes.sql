-- One row per distinct prediction that a model of this order makes in a split. `weight` is how often.
create or replace macro lm_split_probes(model_order, split) as table
with split_probes as (
    {% for n in orders %}
    select
        {% for w in words(1, order) %}
        {{ 'null::integer' if loop.revindex > n else 'w%d' % (n - loop.revindex0) }} as {{ w }},
        {% endfor %}
        {{ split_count('split') }} as weight
    from lm_counts_{{ n }} as counts
    {% if n == 1 %}
    where weight > 0 and model_order = 1 and counts.w1 != {{ START }}
    {% else %}
    where weight > 0 and ({{ n }} = model_order or ({{ n }} < model_order and counts.w1 = {{ START }}))
    {% endif %}
    {{ 'union all' if not loop.last }}
    {% endfor %}
)
from lm_as_trained('split_probes');
