{# parameters: alpha = 0.4 #}
{# traits: scores_only #}
{#- Stupid back-off (Brants et al.): the relative frequency in the longest context that the word was
    seen in, times alpha for each word of context that was dropped. A word never seen counts as
    alpha of an occurrence, so that sentences which hold one can still be ranked. -#}
{% extends "backoff.sql" %}
{% block kept %}count{% endblock %}
{% block probability %}{{ 'greatest(kept, alpha)' if n == 1 else 'nullif(kept, 0)' }} / total{% endblock %}
{% block backoff %}alpha::double{% endblock %}
{% block unseen_backoff %}alpha{% endblock %}
