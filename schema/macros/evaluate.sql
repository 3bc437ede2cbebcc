-- One row like those of `evaluation`, for a method with parameters of your choice.
create or replace macro evaluate(
    split := 'test', n := {{ order }}, smoothing := 'kneser_ney'{{ all_parameters | declared }}
) as table
with model as (from lm_model(smoothing, n, split, []::integer[]{{ all_parameters | passed }}))
select split as split, n as n, smoothing as smoothing, * exclude (split)
from lm_evaluate('model', n, split)
union all by name
select n as n
where case
    when split not in {{ splits }} then error('split must be train, dev or test')
    when smoothing in {{ methods.values() | selectattr('scores_only') | map(attribute='name') | list }}
        then error(smoothing || ' gives scores for ranking, and has no perplexity')
    else false
end;
