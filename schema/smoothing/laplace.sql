{# parameters: k = 1 #}
{# traits: top_order_only #}
{#- Add k to every count: (count + k) / (total + k V). Lower orders only pass the uniform on. -#}
{% extends "backoff.sql" %}
{% block kept %}if(is_top, count, 0){% endblock %}
{% block freed %}0{% endblock %}
{% block prior %}any_value(k::double * vocabulary_size){% endblock %}
