-- The rows of lm_count_classes, from which the smoothing methods estimate their discounts: for each
-- length, how many n-grams have count 1 to 6, by occurrences and by the `adjusted` counts of evidence.sql.
-- Most counts are 1. Asked for apart, their rows are counted without being read.
-- It reads the store's counts, or with a `prefix`, the relations prefix_1, prefix_2 and so on.
create or replace macro lm_classify_counts
{% for parameter in ["", "prefix"] %}
({{ parameter }}) as table (
{% for n in orders %}
{% for adjusted in ([false, true] if n < order else [false]) %}
{% set counts -%}
(
        with ngrams as (
            from {% if parameter %}query_table(prefix || '_{{ n }}'){% else %}lm_ngrams_{{ n }}(){% endif +%}
        )
        select {{ "adjusted_" if adjusted }}count as count
        from lm_counted_{{ n }}('ngrams')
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
){{ " union all" if n < order }}
{% endfor %}
{% endfor %}
){{ ";" if loop.last else "," }}
{% endfor %}
