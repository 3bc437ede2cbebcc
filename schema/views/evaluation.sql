-- One row per split with text, order and smoothing method: how well the model trained on train
-- predicts that split. A filter on split, n or smoothing saves the work of the other models.
-- n: The model's order
create or replace view evaluation as
{# Train is scored apart, so that a filter on `split` can skip it. At the highest orders one pass takes
   all three, since DuckDB would spend longer on planning two than on scoring a book. #}
{% set groups = [["train"], ["dev", "test"]] if order <= 6 else [splits] %}
{% for group in groups %}
select
    {% if group == ["train"] %}'train'{% else %}split_name{% endif %} as split,
    top as n,
    method_name as smoothing,
    * exclude (split_name, top, method_name)
from lm_evaluations({{ group }}, {{ order }}, 'all', lm_parameters())
where method_name in ({% for method in untuned_methods %}'{{ method.name }}', {% endfor %})
    {% if "train" not in group %}
    and split_name != 'train'
    {% endif %}
{{ ";" if loop.last else "union all" }}
{% endfor %}
