-- The rows of lm_count_classes, from which the smoothing methods estimate their discounts.
create or replace macro lm_classify_counts() as table
{% for n in orders %}
{% for adjusted in ([false, true] if n < order else [false]) %}
select
    {{ n }} as length,
    {{ adjusted }} as adjusted,
    {{ range(1, 7) | each('coalesce(sum(ngrams) filter (count = {0}), 0) as n{0}') }}
from (
    select count::utinyint as count, count(*) as ngrams
    from (
        {% if adjusted %}
        select case when w1 = {{ START }} then train_count else continuation_count end as count
        {% else %}
        select train_count as count
        {% endif %}
        from lm_counts_{{ n }}
        {{ 'where w1 != %d' % START if n == 1 }}
    )
    where count <= 6
    group by all
){{ ';' if n == order else ' union all' }}
{% endfor %}
{% endfor %}
