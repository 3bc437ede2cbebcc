{# traits: top_order_only, gives_zeros #}
{#- Relative frequency in the longest context: count / total. All else has probability 0. -#}
{% extends "backoff.sql" %}
{% block kept %}case when {{ is_top }} then count else 0 end{% endblock %}
{% block freed %}case when {{ is_top }} then 0 else 1 end{% endblock %}
{% block floor %}0.0{% endblock %}
