-- Adds the temporary counts gained_N to the stored ones, and takes away lost_N.
-- A changed row is deleted and appended again, which leaves the rest of the table unwritten.
{% for n in orders | reverse %}
{% set gram = words(1, n) %}
{% set counts = splits + ['continuation'] if n < order else splits %}
{% set more = 'lm_counts_%d_more' % n if n > 1 else 'lm_counts_1' %}
create temp table patched_{{ n }} as
with changes as (
    select {{ gram | commas }}, {{ splits | each('{0}_count::bigint as {0}_count') }}, 0 as continuation_count
    from gained_{{ n }}
    union all
    select {{ gram | commas }}, {{ splits | each('-{}_count::bigint') }}, 0 from lost_{{ n }}
    {% if n < order %}
    -- An n-gram that enters or leaves train moves the continuation count of its suffix by one.
    union all
    select {{ words(2, n + 1) | commas }}, 0, 0, 0, sign(train_count) - sign(old_train_count)
    from patched_{{ n + 1 }}
    where sign(train_count) != sign(old_train_count)
    {% endif %}
),
net as materialized (
    select {{ gram | commas }}, {{ counts | each('sum({0}_count)::bigint as {0}_count') }}
    from changes
    group by all
),
taken_more as (
    delete from {{ more }} as counts using net where {{ matching('counts', gram, 'net') }} returning *
),
{% if n > 1 %}
taken_once as (
    delete from lm_counts_{{ n }}_once as counts using net where {{ matching('counts', gram, 'net') }}
    returning *
),
{% endif %}
summed as (
    select
        {{ gram | commas }},
        {{ counts | each('coalesce(stored.{0}_count, 0) + net.{0}_count as {0}_count') }},
        {{ counts | each('coalesce(stored.{0}_count, 0) as old_{0}_count') }}
    from net
    left join {{ "lm_count_rows('taken_more', 'taken_once')" if n > 1 else 'taken_more' }} as stored
        using ({{ gram | commas }})
)
select
    *,
    train_count = 1 and dev_count + test_count = 0 {{ 'and continuation_count = 1' if n < order }} as is_once
from summed;

create temp view unpatched_{{ n }} as
select w1, {{ counts | each('old_{0}_count as {0}_count') }} from patched_{{ n }};

insert into {{ more }}
select {{ gram | commas }}, {{ counts | each('{}_count') }}
from patched_{{ n }}
{% if n == 1 %}
where train_count + dev_count + test_count > 0 or w1 <= {{ END }};
{% else %}
where train_count + dev_count + test_count > 0 and not is_once
order by w{{ n - 1 }};

insert into lm_counts_{{ n }}_once
select {{ gram | commas }} from patched_{{ n }} where is_once order by w{{ n - 1 }};
{% endif %}
{% endfor %}

update lm_count_classes as classes
set {{ range(1, 7) | each('n{0} = classes.n{0} + entered.n{0} - departed.n{0}') }}
from lm_classify_counts('patched') as entered
join lm_classify_counts('unpatched') as departed using (length, adjusted)
where classes.length = entered.length and classes.adjusted = entered.adjusted;
