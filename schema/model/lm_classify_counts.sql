-- The rows of lm_count_classes, from which the smoothing methods estimate their discounts.
-- Most counts are 1. Asked for apart, their rows are counted without being read.
create or replace macro lm_classify_counts(prefix := 'lm_counts') as table
{% for n in orders %}
{% for adjusted in ([false, true] if n < order else [false]) %}
{% set counts -%}
(
        select {{ 'case when w1 = %d then train_count else continuation_count end' % START
            if adjusted else 'train_count' }} as count
        from query_table(prefix || '_{{ n }}'){{ ' where w1 != %d' % START if n == 1 }}
    )
{%- endset %}
select
    {{ n }} as length,
    {{ adjusted }} as adjusted,
    (select count(*) from {{ counts }} where count = 1) as n1,
    {{ range(2, 7) | each('coalesce(sum(ngrams) filter (count = {0}), 0)::bigint as n{0}') }}
from (
    select count::utinyint as count, count(*) as ngrams
    from {{ counts }}
    where count between 2 and 6
    group by all
){{ ';' if n == order else ' union all' }}
{% endfor %}
{% endfor %}
