{# parameters: discount = null #}
{#- Interpolated absolute discounting: every count frees the same amount. -#}
{% extends "backoff.sql" %}
{% block estimates %}
    select
        length,
        discount is null and least(n1, n2) = 0 as fallback,
        coalesce(discount, lm_absolute_discount(n1, n2)) as d
    from classes
{% endblock %}
{% block kept %}count - freed{% endblock %}
{% block freed %}d{% endblock %}
