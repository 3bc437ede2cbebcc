{# parameters: discount = null #}
{#- Interpolated modified Kneser-Ney (Chen and Goodman). Below the top order, an n-gram's count is
    the number of different words before it. Counts 1, 2 and 3+ have their own discounts:
    Dk = k - (k + 1) Y n(k+1) / n(k), with Y = n1 / (n1 + 2 n2). -#}
{% extends "backoff.sql" %}
{% set adjusted_counts = true %}
{% block estimates %}
    select
        length,
        n1 / (n1 + 2 * n2) as y,
        [1 - 2 * y * n2 / n1, 2 - 3 * y * n3 / n2, 3 - 4 * y * n4 / n3] as estimated,
        discount is null and not (least(n1, n2, n3) > 0 and list_min(estimated) > 0) as fallback,
        coalesce(discount, case when fallback then 0.5 else estimated[1] end) as d1,
        coalesce(discount, case when fallback then 1.0 else estimated[2] end) as d2,
        coalesce(discount, case when fallback then 1.5 else estimated[3] end) as d3
    from classes
{% endblock %}
{% block freed %}case count when 1 then d1 when 2 then d2 else d3 end{% endblock %}
{% block kept %}count - freed{% endblock %}
