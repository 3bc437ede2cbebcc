-- One row per smoothing method, order n and n-gram of that length seen in train.
-- n: The model's order
-- probability: P(word | context) under the model
create or replace view probabilities as
select
    smoothing,
    top as n,
    context,
    word,
    case smoothing
        {% for method in untuned_methods %}
        when '{{ method.name }}' then p_{{ method.name }}
        {% endfor %}
    end as probability
from (
    select
        *,
        concat_ws(' ', {% for w in words(1, order - 1) %}case when {{ loop.index }} < top then spelled[{{ w }} + 1] end, {% endfor %}null) as context,
        spelled[word_id + 1] as word
    from lm_split_models(['train'], {{ order }}, null, lm_parameters()),
        (select list(word order by word_id) as spelled from lm_words)
    where is_prediction and length = top
)
cross join (values {% for method in untuned_methods %}('{{ method.name }}'), {% endfor %}) as methods(smoothing);
