{#- Interpolated Witten-Bell: a context frees one count for each different word that follows it. -#}
{% extends "backoff.sql" %}
{% block kept %}count{% endblock %}
{% block freed %}1{% endblock %}
