-- The rows of whichever lm_model_* macro `smoothing` names.
create or replace macro lm_model(smoothing, model_order, scope, context_words{{ all_parameters | declared }}) as table
{% for method in methods.values() %}
from lm_model_{{ method.name }}(model_order, scope, context_words := context_words{{ method.parameters | passed }})
where smoothing = '{{ method.name }}'
union all by name
{% endfor %}
select 0 as length
where case
    when smoothing not in ({{ methods | each("'{}'") }})
        then error('smoothing must be one of {{ methods | commas }}')
    when model_order not between 1 and {{ order }} then error('n must be from 1 to {{ order }}')
    when (select train_count = 0 from lm_counts_1 where w1 = {{ END }}) then error('train is empty')
    else false
end;
