{# traits: top_order_only, gives_zeros #}
{#- Relative frequency in the longest context: count / total. All else has probability 0. -#}
{% extends "backoff.sql" %}
{% block kept %}if(is_top, count, 0){% endblock %}
{% block freed %}if(is_top, 0, 1){% endblock %}
{% block floor %}0.0{% endblock %}
