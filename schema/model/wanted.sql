{# The sets of n-grams that lm_models is run on. Only here do unknown words become <unk>. #}
{% set whole = [0] * order %}

-- The rows of lm_models for the n-grams of train.
create or replace macro lm_train_models(highest_order, given) as table
from lm_models('lm_counts', 'lm_counts', 'lm_counts', highest_order, given, false, {{ whole }})
where train_count > 0;

-- The rows of lm_models for the n-grams of some text, which include their own contexts.
create or replace macro lm_wanted_models(ngrams, highest_order, given) as table
with continuing_1 as not materialized (from lm_counts_1)
{% for n in orders[1:] %}
, continuing_{{ n }} as not materialized (
    from lm_counts_{{ n }} semi join query_table(ngrams || '_{{ n - 1 }}') using ({{ words(1, n - 1) }})
)
{% endfor %}
from lm_models(ngrams, ngrams, 'continuing', highest_order, given, true, {{ whole }});

-- One row, with a list: ids[word_id + 1] is the same id for a word of train, and <unk> for any other.
create or replace macro lm_trained_ids() as table
select list(case when train_count > 0 then id else {{ UNKNOWN }} end::integer order by id) as ids
from (select unnest(range(max(w1) + 1)) as id from lm_counts_1)
left join lm_counts_1 on w1 = id;

-- The rows of lm_models for the n-grams of dev, of test, or of both.
create or replace macro lm_held_out_models(in_splits, highest_order, given) as table
with trained as materialized (from lm_trained_ids()),
{% for n in orders %}
-- Where train has <unk> itself, grouping brings its n-grams together with those that become them.
wanted_{{ n }} as materialized (
    select
        {% for w in words(1, n) %}
        ids[{{ w }} + 1] as {{ w }},
        {% endfor %}
        max(train_count) as train_count,
        {% if n < order %}
        max(continuation_count) as continuation_count,
        {% endif %}
        sum(case when 'dev' in in_splits then dev_count else 0 end)::bigint as dev_count,
        sum(case when 'test' in in_splits then test_count else 0 end)::bigint as test_count
    from lm_counts_{{ n }}, trained
    where {{ n }} <= highest_order and (
        'dev' in in_splits and dev_count > 0
        or 'test' in in_splits and test_count > 0
        {% for w in words(1, n) %} or {{ w }} = {{ UNKNOWN }}{% endfor %}

    )
    group by all
){{ "," if not loop.last }}
{% endfor %}
from lm_wanted_models('wanted', highest_order, given);

-- The rows of lm_models for the n-grams of a relation of lm_predictions.
create or replace macro lm_text_models(predicted, highest_order, given) as table
with
{% for n in orders %}
wanted_{{ n }} as materialized (
    select
        {{ words(1, n) }},
        coalesce(train_count, 0) as train_count,
        {% if n < order %}
        coalesce(continuation_count, 0) as continuation_count,
        {% endif %}
    from (
        select {% for w in words(order - n + 1, order) %}{{ w }} as w{{ loop.index }}, {% endfor %}

        from query_table(predicted)
        where {{ n }} <= highest_order and w{{ order - n + 1 }} is not null
        {{ "union select " ~ START if n == 1 else "group by all" }}
    )
    left join lm_counts_{{ n }} using ({{ words(1, n) }})
){{ "," if not loop.last }}
{% endfor %}
from lm_wanted_models('wanted', highest_order, given);
