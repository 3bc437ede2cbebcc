-- One row per split with text, order and smoothing method: how well the model trained on train
-- predicts that split. A filter on split, n or smoothing saves the work of the other models.
-- n: The model's order
create or replace view evaluation as
select split_name as split, top as n, method_name as smoothing, * exclude (split_name, top, method_name)
from (
    from lm_train_evaluations({{ order }}, lm_parameters())
    union all
    from lm_held_out_evaluations(['dev', 'test'], {{ order }}, lm_parameters()) where split_name != 'train'
)
where method_name in ({% for method in untuned_methods %}'{{ method.name }}', {% endfor %});
