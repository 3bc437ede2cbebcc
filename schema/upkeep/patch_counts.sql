-- Adds the temporary counts gained_N to the stored ones, and takes away lost_N.
-- A changed row is deleted and appended again, which leaves the rest of the table unwritten.
{% for n in orders | reverse %}
{% set gram = words(1, n) | commas %}
{% set columns = (splits + ['continuation'] if n < order else splits) | each('{}_count') %}
create temp table patched_{{ n }} as
with changes as (
    select {{ gram }}, {{ splits | each('{0}_count::bigint as {0}_count') }}, 0 as continuation_count
    from gained_{{ n }}
    union all
    select {{ gram }}, {{ splits | each('-{}_count::bigint') }}, 0 from lost_{{ n }}
    {% if n < order %}
    -- An n-gram that enters or leaves train moves the continuation count of its suffix by one.
    union all
    select {{ words(2, n + 1) | commas }}, 0, 0, 0, (train_count > 0)::integer - was_in_train::integer
    from patched_{{ n + 1 }}
    {% endif %}
),
net as (
    select {{ gram }}, {{ (splits + ['continuation']) | each('sum({0}_count)::bigint as {0}_count') }}
    from changes
    group by {{ gram }}
)
select
    {{ gram }},
    {% for column in columns.split(', ') %}
    coalesce(stored.{{ column }}, 0) + net.{{ column }} as {{ column }},
    {% endfor %}
    coalesce(stored.train_count, 0) > 0 as was_in_train,
    stored.rowid as stored_row
from lm_counts_{{ n }} as stored
right join net using ({{ gram }});

delete from lm_counts_{{ n }} where rowid in (select stored_row from patched_{{ n }});

insert into lm_counts_{{ n }}
select {{ gram }}, {{ columns }}
from patched_{{ n }}
where train_count + dev_count + test_count > 0 {{ 'or w1 <= %d' % END if n == 1 }};
{% endfor %}
