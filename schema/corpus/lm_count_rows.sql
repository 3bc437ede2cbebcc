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
{% for n in orders %}

-- One row per {{ n }}-gram, as word ids. A variant of the counts hides this behind a macro of its own.
create or replace macro lm_ngrams_{{ n }}() as table
{% if n == 1 %}
from lm_counts_1;
{% else %}
from lm_counts_{{ n }}_more
union all
select *, 1::uinteger, 0::uinteger, 0::uinteger{{ ", 1::uinteger" if n < order }} from lm_counts_{{ n }}_once;

-- The same, as a view.
create or replace view lm_counts_{{ n }} as from lm_ngrams_{{ n }}();
{% endif %}
{% endfor %}
