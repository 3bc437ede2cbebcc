{# parameters: k = 1 #}
{# traits: top_order_only #}
{#- Add k to every count: (count + k) / (total + k V). Lower orders only pass the uniform on. -#}
{% extends "backoff.sql" %}
{% set context_estimates = ['prior'] %}
{% block estimates %}
    select length, false as fallback, k::double * vocabulary_size as prior from classes
{% endblock %}
{% block kept %}case when {{ is_top }} then count else 0 end{% endblock %}
