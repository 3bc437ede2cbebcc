-- The rows of whichever lm_model_* macro `smoothing` names.
create or replace macro lm_model(
    smoothing, model_order, scope, context_words{{ all_parameters | declared }}
) as table
{% for method in methods.values() %}
from lm_model_{{ method.name }}(
    model_order, scope, context_words := context_words{{ method.parameters | passed }}
)
where smoothing = '{{ method.name }}'
union all by name
{% endfor %}
select 0 as length
where case
    when smoothing not in ({{ methods | each("'{}'") }})
        then error('smoothing must be one of {{ methods | commas }}')
    when model_order not between 1 and {{ order }} then error('n must be from 1 to {{ order }}')
    when not (k > 0 and coalesce(discount, 1) between 1e-300 and 1 and alpha between 1e-300 and 1)
        then error('k must be above 0, and discount and alpha above 0 and at most 1')
    when list_min(weights::double[]) < 0 or list_sum(weights::double[]) > 1 + 1e-9
        then error('weights must be shares that sum to at most 1')
    {% for name, default in all_parameters.items() %}
    when {{ name }} is distinct from {{ default }} and smoothing not in ({{ takers(name) | each("'{}'") }})
        then error(smoothing || ' has no parameter {{ name }}')
    {% endfor %}
    when (select train_count = 0 from lm_counts_1 where w1 = {{ END }}) then error('train is empty')
    else false
end;
