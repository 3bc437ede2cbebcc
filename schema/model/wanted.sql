{# The sets of n-grams that lm_models is run on. Only here do unknown words become <unk>. #}
{% from "fragments.sql" import in_part %}
{% set whole = [0] * order %}

-- One row if train has <unk> itself and also lacks some of the store's words, and otherwise none.
-- ids[word_id + 1] is <unk> for those words, and the same id for the others. Without that row, unknown
-- words can keep their ids: like <unk>, they are in no n-gram of train.
create or replace macro lm_unknown_mapping() as table
select list(case when train_count > 0 then id else {{ UNKNOWN }} end::integer order by id) as ids
from (
    select unnest(range(max(w1) + 1)) as id
    from lm_counts_1
    having bool_or(w1 = {{ UNKNOWN }} and train_count > 0) and bool_or(w1 > {{ END }} and train_count = 0)
)
left join lm_counts_1 on w1 = id
having count(*) > 0;

-- The rows of lm_models for the n-grams of some splits. A large model is taken in parts: each has the
-- n-grams whose context ends in a word from `first_id` to `last_id`, and the first has the unigrams.
create or replace macro lm_split_models(
    in_splits, highest_order, method, given, first_id := null, last_id := null
) as table
with mapping as (from lm_unknown_mapping())
{% for n in orders %}
{% set counts = ["train_count", "continuation_count"] if n < order else ["train_count"] %}
{% set in_those_splits %}(false{% for split in splits %} or '{{ split }}' in in_splits and {{ split }}_count > 0{% endfor %}){% endset %}
, held_{{ n }} as (
    select {{ words(1, n) }}, {% for count in counts %}{{ count }}, {% endfor %}dev_count, test_count
    from lm_ngrams_{{ n }}()
    where {{ n }} <= highest_order and {{ in_those_splits }} 
        and (in_splits = ['train'] or not exists (from mapping))
    union all
    -- Grouping brings train's n-grams that hold <unk> together with those that are mapped to them.
    select
        {% for w in words(1, n) %}ids[{{ w }} + 1], {% endfor %}

        {% for count in counts %}max({{ count }}), {% endfor %}

        sum(dev_count)::uinteger, sum(test_count)::uinteger
    from lm_ngrams_{{ n }}(), mapping
    where {{ n }} <= highest_order and in_splits != ['train']
        and ({{ in_those_splits }}{% for w in words(1, n) %} or {{ w }} = {{ UNKNOWN }}{% endfor %})
    group by all
)
, needed_{{ n }} as (from held_{{ n }} where {{ in_part(n - 1) }} or {{ n }} < highest_order and {{ in_part(n) }})
, wanted_{{ n }} as (from needed_{{ n }} where {{ in_part(n - 1) }})
, stored_{{ n }} as (from lm_ngrams_{{ n }}() where {{ in_part(n - 1) }})
{% if n < order %}
, contexts_{{ n }} as (from needed_{{ n }} where {{ in_part(n) }})
{% endif %}
{% endfor %}
from lm_models('wanted', 'contexts', 'stored', highest_order, method, given, {{ whole }}, first_id, last_id)
where coalesce(first_id, 0) = 0 or length > 1;

-- The rows of lm_models for the n-grams of a relation of lm_predictions.
create or replace macro lm_text_models(predicted, highest_order, method, given) as table
with
{% for n in orders %}
wanted_{{ n }} as (
    select
        {{ words(1, n) }},
        coalesce(train_count, 0) as train_count,
        dev_count,
        test_count,
        {% if n < order %}
        coalesce(continuation_count, 0) as continuation_count,
        {% endif %}
    from (
        select {% for w in words(order - n + 1, order) %}{{ w }} as w{{ loop.index }}, {% endfor %}

        from query_table(predicted)
        where {{ n }} <= highest_order and w{{ order - n + 1 }} is not null
        {{ "union select " ~ START if n == 1 else "group by all" }}
    )
    left join lm_ngrams_{{ n }}() using ({{ words(1, n) }})
)
{% if n > 1 %}
, continuing_{{ n }} as (
    from lm_ngrams_{{ n }}()
    join (select distinct {{ words(1, n - 1) }} from wanted_{{ n }}) using ({{ words(1, n - 1) }})
)
{% endif %}
{{ "," if not loop.last }}
{% endfor %}
from lm_models('wanted', 'wanted', 'continuing', highest_order, method, given, {{ whole }}, null, null);
