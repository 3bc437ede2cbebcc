{% import "fragments.sql" as shared with context %}
-- One row like those of `evaluation`, for a method with parameters of your choice.
create or replace macro evaluate(split := 'test', {{ shared.model_options() }}) as table
select split as split, n as n, smoothing as smoothing, * exclude (split_name, top, method_name)
from lm_evaluations([split], n, smoothing, {{ shared.given() }})
where top = n and method_name = smoothing
union all by name
select n as n from lm_model_faults(smoothing, n, {{ shared.given() }})
union all by name
select n as n
where case
    when split not in {{ splits }} then error('split must be train, dev or test')
    {% for method in methods if method.scores_only %}
    when smoothing = '{{ method.name }}' then error(smoothing || ' gives scores for ranking, and has no perplexity')
    {% endfor %}
    else false
end;
