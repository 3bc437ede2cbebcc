-- The rows of lm_count_classes, from which the smoothing methods estimate their discounts: for each
-- length, how many n-grams have count 1 to 6, by occurrences and by the `adjusted` counts of evidence.sql.
-- Most counts are 1. Asked for apart, their rows are counted without being read.
create or replace macro lm_classify_counts(prefix := 'lm_counts') as table
{% for n in orders %}
{% for adjusted in ([false, true] if n < order else [false]) %}
{% set counts -%}
(
        select {{ "adjusted_" if adjusted }}count as count
        from lm_counted_{{ n }}(prefix || '_{{ n }}')
        {% if n == 1 %}
        where w1 != {{ START }}
        {% endif %}
    )
{%- endset %}
select
    {{ n }} as length,
    {{ adjusted }} as adjusted,
    (select count(*) from {{ counts }} where count = 1) as n1,
    {% for count in range(2, 7) %}
    coalesce(sum(ngrams) filter (count = {{ count }}), 0)::bigint as n{{ count }},
    {% endfor %}
from (
    select count::utinyint as count, count(*) as ngrams
    from {{ counts }}
    where count between 2 and 6
    group by all
){{ ';' if n == order else ' union all' }}
{% endfor %}
{% endfor %}
