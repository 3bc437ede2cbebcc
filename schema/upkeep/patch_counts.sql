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
net as materialized (
    select {{ gram }}, {{ (splits + ['continuation']) | each('sum({0}_count)::bigint as {0}_count') }}
    from changes
    group by {{ gram }}
),
stored as (
    {% if n > 1 %}
    select {{ gram }}, {{ columns }}, rowid as more_row from lm_counts_{{ n }}_more semi join net using ({{ gram }})
    union all by name
    select {{ gram }}, 1 as train_count, 1 as continuation_count, rowid as once_row
    from lm_counts_{{ n }}_once semi join net using ({{ gram }})
    {% else %}
    select *, rowid as more_row from lm_counts_1
    {% endif %}
),
summed as (
    select
        {{ gram }},
        {% for column in columns.split(', ') %}
        coalesce(stored.{{ column }}, 0) + net.{{ column }} as {{ column }},
        {% endfor %}
        coalesce(stored.train_count, 0) > 0 as was_in_train,
        more_row,
        {{ 'once_row' if n > 1 }}
    from net
    left join stored using ({{ gram }})
)
select *, train_count = 1 and dev_count + test_count = 0 {{ 'and continuation_count = 1' if n < order }} as is_once
from summed;

{% set more = 'lm_counts_%d_more' % n if n > 1 else 'lm_counts_1' %}
delete from {{ more }} where rowid in (select more_row from patched_{{ n }});
insert into {{ more }}
select {{ gram }}, {{ columns }}
from patched_{{ n }}
{% if n == 1 %}
where train_count + dev_count + test_count > 0 or w1 <= {{ END }};
{% else %}
where train_count + dev_count + test_count > 0 and not is_once
order by w{{ n - 1 }};

delete from lm_counts_{{ n }}_once where rowid in (select once_row from patched_{{ n }});
insert into lm_counts_{{ n }}_once select {{ gram }} from patched_{{ n }} where is_once order by w{{ n - 1 }};
{% endif %}
{% endfor %}
