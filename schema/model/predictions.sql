{# From sentences to their scores. A prediction is a word and its context, as ids: the word is in the
   last of the columns w1, w2..., and NULL stands before <s> and before what the model can see. #}

-- One row per item of each list in a relation with `id` and `items`, and one for the list's end, with
-- the items before it. `boundary` stands for the end, and for all that comes before the list.
create or replace macro lm_windows(lists, boundary) as table
select
    id,
    unnest(range(1, len(padded) - {{ order - 2 }})) as position,
    {% for w in words(1, order) %}
    unnest(padded[{{ loop.index }}:-{{ loop.revindex }}]) as {{ w }},
    {% endfor %}
from (
    select id, [{% for _ in orders[1:] %}boundary, {% endfor %}] || items || [boundary] as padded
    from query_table(lists)
);

-- One prediction per row of a relation of lm_windows, whose items are ids and whose boundary is <s>.
create or replace macro lm_predictions(windows, model_order) as table
select
    id,
    position,
    {% for w in words(1, order - 1) %}
    case when {{ loop.revindex }} < model_order
        {% for later in words(loop.index + 1, order - 1) %} and {{ later }} != {{ START }}{% endfor %} then {{ w }}
    end as {{ w }},
    {% endfor %}
    case w{{ order }} when {{ START }} then {{ END }} else w{{ order }} end as w{{ order }}
from query_table(windows);

-- The predictions in a relation with `id` and a list of the store's word ids, `items`.
create or replace macro lm_id_predictions(lists, model_order) as table
with trained as (
    select id, coalesce(list_select(ids, [item + 1 for item in items]), items) as items
    from query_table(lists), (select any_value(ids) as ids from lm_unknown_mapping())
),
windows as (from lm_windows('trained', {{ START }}))
from lm_predictions('windows', model_order);

-- The predictions in a relation with `id` and a list of tokens, `items`, in which <s> ends a sentence.
create or replace macro lm_token_predictions(lists, model_order) as table
with trained as materialized (
    select word, word_id from lm_words semi join (from lm_counts_1 where train_count > 0) on word_id = w1
),
windows as (
    select
        id,
        position,
        {% for w in words(1, order) %}
        coalesce(of_{{ w }}.word_id, {{ UNKNOWN }}) as {{ w }},
        {% endfor %}
    from lm_windows(lists, '<s>')
    {% for w in words(1, order) %}
    left join (from trained where {{ loop.revindex }} <= model_order) as of_{{ w }} on of_{{ w }}.word = {{ w }}
    {% endfor %}
)
from lm_predictions('windows', model_order);

-- The rows of a relation of lm_model that are predictions, with their words placed as a prediction's.
create or replace macro lm_as_predictions(model_rows) as table
select * replace (
    {% for place in orders %}
    case length
        {% for n in orders if n > order - place %}
        when {{ n }} then w{{ n - order + place }}
        {% endfor %}
    end as w{{ place }},
    {% endfor %}
)
from query_table(model_rows)
where is_prediction;

-- Each of the predictions with its probability, from a relation of lm_model that holds their n-grams.
create or replace macro lm_scored(predicted, model_rows) as table
select id, position, word_id, probability, matched
from query_table(predicted) as predictions
left join lm_as_predictions(model_rows) as grams
    on true {% for w in words(1, order) %} and grams.{{ w }} is not distinct from predictions.{{ w }} {% endfor %};

-- The same for the predictions of any text, or an error if there is no such model.
create or replace macro lm_scored_text(predicted, method, model_order, given) as table
with text_models as (from lm_text_models(predicted, model_order, method, given)),
text_model as (from lm_model('text_models', method, model_order))
from lm_scored(predicted, 'text_model')
union all by name
from lm_model_faults(method, model_order, given);

-- One row per id in a relation of lm_scored.
create or replace macro lm_scores(scored) as table
select
    id,
    count(*) as predictions,
    count(case when word_id != {{ END }} then 1 end) as token_count,
    count(case when word_id = {{ UNKNOWN }} then 1 end) as oov,
    sum(lm_log2(probability)) as log2_likelihood,
    lm_perplexity(log2_likelihood, predictions) as perplexity
from query_table(scored)
group by id;

-- One row per id in a relation with `id` and a list of word ids, `items`: its scores, from a relation of
-- lm_model that holds the n-grams of those sentences.
create or replace macro lm_sentence_scores(lists, model_rows, model_order) as table
with sentence_predictions as (from lm_id_predictions(lists, model_order)),
scored_sentences as (from lm_scored('sentence_predictions', model_rows))
from lm_scores('scored_sentences');
