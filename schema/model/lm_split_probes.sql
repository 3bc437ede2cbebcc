-- One row per split in the scope and distinct prediction that a model of this order makes in it.
-- `weight` is how often. The scope is a split, or 'held_out' for dev and test.
create or replace macro lm_split_probes(model_order, scope) as table
with predictions as (
    {% for n in orders %}
    select
        {% for w in words(1, order) %}
        {{ 'null::integer' if loop.revindex > n else 'w%d' % (n - loop.revindex0) }} as {{ w }},
        {% endfor %}
        {{ splits | each('{}_count') }}
    from lm_counts_{{ n }} as counts
    {% if n == 1 %}
    where model_order = 1 and counts.w1 != {{ START }}
    {% else %}
    where {{ n }} = model_order or ({{ n }} < model_order and counts.w1 = {{ START }})
    {% endif %}
    {{ 'union all' if not loop.last }}
    {% endfor %}
),
split_probes as (
    select split_id, {{ words(1, order) | commas }},
        case split_id when 0 then train_count when 1 then dev_count else test_count end as weight
    from predictions,
        unnest(case scope when 'train' then [0] when 'dev' then [1] when 'test' then [2] else [1, 2] end)
            as scored(split_id)
    where weight > 0
        and case scope when 'dev' then dev_count > 0 when 'test' then test_count > 0
            when 'held_out' then dev_count > 0 or test_count > 0 else true end
)
from lm_as_trained('split_probes');
