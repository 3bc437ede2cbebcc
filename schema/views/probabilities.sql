-- One row per smoothing method, order n and n-gram of that length seen in train.
-- n: The model's order
-- probability: P(word | context) under the model
{% import "fragments.sql" as shared with context %}
create or replace view probabilities as
{% for n, method in product(orders, untuned) %}
select
    '{{ method }}' as smoothing,
    {{ n }} as n,
    {{ shared.context_text(n) }} as context,
    text_w{{ n }}.word,
    probability
from (from lm_model_{{ method }}({{ n }}, 'all') where length = {{ n }}) as model
{{ shared.spell('model', words(1, n)) }}
{%- if n == 1 %}
where w1 != {{ START }} and train_count > 0
{% endif %}
{{ ';' if loop.last else 'union all' }}
{% endfor %}
