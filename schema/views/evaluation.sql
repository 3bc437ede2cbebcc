-- One row per split with text, order and smoothing method: how well the model trained on train
-- predicts that split. Filter on split, n or smoothing, and the other models are never computed.
-- n: The model's order
create or replace view evaluation as
{% for split, n, method in product(splits, orders, untuned) %}
select '{{ split }}' as split, {{ n }} as n, '{{ method }}' as smoothing, *
from lm_evaluate_{{ method }}({{ n }}, '{{ split }}'){{ ';' if loop.last else ' union all' }}
{% endfor %}
