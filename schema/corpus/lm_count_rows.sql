-- The count rows of one order, from its two tables. Most n-grams occur just once, in train, and are
-- stored without counts, which makes the store smaller and quicker to write and to scan.
create or replace macro lm_count_rows(more, once) as table
from query_table(more)
union all by name
select
    *,
    1::uinteger as train_count,
    0::uinteger as dev_count,
    0::uinteger as test_count,
    1::uinteger as continuation_count
from query_table(once);
{% for n in orders[1:] %}

-- One row per {{ n }}-gram, as word ids.
create or replace view lm_counts_{{ n }} as
from lm_count_rows('lm_counts_{{ n }}_more', 'lm_counts_{{ n }}_once');
{% endfor %}
