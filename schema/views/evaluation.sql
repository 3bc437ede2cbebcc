-- One row per split with text, order and smoothing method: how well the model trained on train
-- predicts that split. Filter on split, n or smoothing, and the other models are never computed.
-- n: The model's order
create or replace view evaluation as
{# dev and test share a model, since planning time grows steeply with the number of models. #}
{% for n, method in product(orders, untuned) %}
select 'train' as split, {{ n }} as n, '{{ method }}' as smoothing, * exclude (split)
from lm_evaluate_{{ method }}({{ n }}, 'train')
union all
select split, {{ n }}, '{{ method }}', * exclude (split)
from lm_evaluate_{{ method }}({{ n }}, 'held_out')
where split != 'train'{{ ';' if loop.last else ' union all' }}
{% endfor %}
