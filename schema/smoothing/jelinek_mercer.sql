{# parameters: weights = null #}
{# traits: needs_tuning #}
{#- Linear interpolation. weights[n] is the share of order n's relative frequency, and the uniform
    distribution has the rest. Below an unseen context, the remaining shares are scaled up to 1. -#}
{% extends "backoff.sql" %}
{% block estimates %}
    select
        length,
        false as fallback,
        weights::double[] as shares,
        least(1, shares[length] / (1 - coalesce(list_sum(shares[length + 1:]), 0))) as share
    from classes
    where len(shares) = model_order or error('jelinek_mercer takes one weight for each order')
{% endblock %}
{% block kept %}share * count{% endblock %}
{% block freed %}(1 - share) * count{% endblock %}
