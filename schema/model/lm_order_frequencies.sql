-- One row per distinct prediction in dev, with its count there. f1, f2... are the word's relative
-- frequencies in train at each order, or NULL where train lacks that context.
create or replace macro lm_order_frequencies(model_order) as table
with grams as materialized (
    select length, {{ words(1, order) }}, is_prediction, dev_count, 
        train_count / context_count as frequency
    from lm_split_models(['dev'], model_order, null, lm_parameters())
    where top = model_order and dev_count > 0
)
select
    predicted.dev_count,
    {% for n in orders %}
    gram_{{ n }}.frequency as f{{ n }},
    {% endfor %}
from lm_as_predictions('grams') as predicted
{% for n in orders %}
left join grams as gram_{{ n }} on gram_{{ n }}.length = {{ n }}
    {% for w in words(order - n + 1, order) %} and gram_{{ n }}.w{{ loop.index }} = predicted.{{ w }}{% endfor %}

{% endfor %};
