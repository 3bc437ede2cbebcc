-- One row per distinct prediction in dev, from a model's rows for it. f1, f2... are the word's
-- relative frequencies in train at each order, or NULL where train lacks that context.
create or replace macro lm_order_frequencies(model_rows, model_order) as table
select
    predicted.dev_count,
    {{ orders | each('gram_{0}.frequency as f{0}') }}
from lm_predictions(model_rows, model_order) as predicted
{% for n in orders %}
left join query_table(model_rows) as gram_{{ n }}
    on gram_{{ n }}.length = {{ n }}
    and {{ matching('predicted', words(order - n + 1, order), 'gram_%d' % n) }}
{% endfor %};
