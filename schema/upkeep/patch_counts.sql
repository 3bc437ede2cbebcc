-- Adds the temporary counts gained_N to the stored ones, and takes away lost_N.
-- A changed row is deleted and appended again, which leaves the rest of the table unwritten.
{% for n in range(order, 0, -1) %}
{% set gram = words(1, n) %}
{% set counts = splits + ['continuation'] if n < order else splits %}
{% set more = 'lm_counts_' ~ n ~ '_more' if n > 1 else 'lm_counts_1' %}
create temp table patched_{{ n }} as
with changes as (
    select {{ gram }}, {% for name in splits %}{{ name }}_count::bigint as {{ name }}_count{{ ", " if not loop.last }}{% endfor %}, 0 as continuation_count
    from gained_{{ n }}
    union all
    select {{ gram }}, {% for name in splits %}-{{ name }}_count::bigint{{ ", " if not loop.last }}{% endfor %}, 0 from lost_{{ n }}
    {% if n < order %}
    -- An n-gram that enters or leaves train moves the continuation count of its suffix by one.
    union all
    select {{ words(2, n + 1) }}, 0, 0, 0, sign(train_count) - sign(old_train_count)
    from patched_{{ n + 1 }}
    where sign(train_count) != sign(old_train_count)
    {% endif %}
),
net as materialized (
    select {{ gram }}, {% for name in counts %}sum({{ name }}_count)::bigint as {{ name }}_count{{ ", " if not loop.last }}{% endfor +%}
    from changes
    group by all
),
taken_more as (
    delete from {{ more }} as counts using net where {% for w in gram %}counts.{{ w }} = net.{{ w }}{{ " and " if not loop.last }}{% endfor %} returning *
),
{% if n > 1 %}
taken_once as (
    delete from lm_counts_{{ n }}_once as counts using net where {% for w in gram %}counts.{{ w }} = net.{{ w }}{{ " and " if not loop.last }}{% endfor +%}
    returning *
),
{% endif %}
summed as (
    select
        {{ gram }},
        {% for name in counts %}coalesce(stored.{{ name }}_count, 0) + net.{{ name }}_count as {{ name }}_count{{ ", " if not loop.last }}{% endfor %},
        {% for name in counts %}coalesce(stored.{{ name }}_count, 0) as old_{{ name }}_count{{ ", " if not loop.last }}{% endfor +%}
    from net
    left join {{ "lm_count_rows('taken_more', 'taken_once')" if n > 1 else 'taken_more' }} as stored
        using ({{ gram }})
)
select
    *,
    train_count = 1 and dev_count + test_count = 0 {{ 'and continuation_count = 1' if n < order }} as is_once
from summed;

create temp view unpatched_{{ n }} as
select w1, {% for name in counts %}old_{{ name }}_count as {{ name }}_count{{ ", " if not loop.last }}{% endfor %} from patched_{{ n }};

insert into {{ more }}
select {{ gram }}, {% for name in counts %}{{ name }}_count{{ ", " if not loop.last }}{% endfor +%}
from patched_{{ n }}
{% if n == 1 %}
where train_count + dev_count + test_count > 0 or w1 <= {{ END }};
{% else %}
where train_count + dev_count + test_count > 0 and not is_once
order by w{{ n - 1 }};

insert into lm_counts_{{ n }}_once
select {{ gram }} from patched_{{ n }} where is_once order by w{{ n - 1 }};
{% endif %}
{% endfor %}

update lm_count_classes as classes
set {% for c in range(1, 7) %}n{{ c }} = classes.n{{ c }} + entered.n{{ c }} - departed.n{{ c }}{{ ", " if not loop.last }}{% endfor +%}
from lm_classify_counts('patched') as entered
join lm_classify_counts('unpatched') as departed using (length, adjusted)
where classes.length = entered.length and classes.adjusted = entered.adjusted;
