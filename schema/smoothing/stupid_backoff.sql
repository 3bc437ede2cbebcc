{# parameters: alpha = 0.4 #}
{# traits: scores_only, gives_zeros #}
{#- Stupid back-off (Brants et al.): the relative frequency in the longest context that the word was
    seen in, times alpha for each word of context that was dropped. -#}
{% extends "backoff.sql" %}
{% block kept %}count{% endblock %}
{% block freed %}0{% endblock %}
{% block probability %}kept / total{% endblock %}
{% block backoff %}any_value(alpha::double){% endblock %}
{% block unseen_backoff %}alpha{% endblock %}
