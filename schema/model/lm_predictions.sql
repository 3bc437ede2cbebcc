-- One row per distinct prediction in a split, from a model's rows for it, with its words as a probe's.
create or replace macro lm_predictions(model_rows, model_order) as table
select * replace (
    {% for place in orders %}
    case length
        {% for n in orders if n > order - place %}
        when {{ n }} then w{{ n - order + place }}
        {% endfor %}
    end as w{{ place }}{{ ',' if not loop.last }}
    {% endfor %}
)
from query_table(model_rows)
where lm_is_prediction(length, w1, model_order);
