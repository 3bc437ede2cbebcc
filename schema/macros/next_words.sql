-- One row per word of the vocabulary, likeliest first: its probability as the next word of a
-- sentence that begins with the tokens of `context`.
create or replace macro next_words(
    context, n := {{ order }}, smoothing := 'kneser_ney'{{ all_parameters | declared }}
) as table
with history as materialized (select [{{ START }}] || word_ids as ids from lm_word_ids(context)),
model as materialized (
    from lm_model(smoothing, n, 'contexts', (select ids from history){{ all_parameters | passed }})
),
probes as (
    select
        {% for w in words(1, order - 1) %}
        case when {{ loop.revindex }} < n then ids[-{{ loop.revindex }}] end as {{ w }},
        {% endfor %}
        model.w1 as w{{ order }}
    from model, history
    where length = 1 and model.w1 != {{ START }}
)
select word, probability
from lm_score('probes', 'model')
join lm_words using (word_id)
order by probability desc, word;
