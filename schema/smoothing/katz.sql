{#- Katz back-off. Counts up to 5 keep their Good-Turing share

        d(c) = ((c + 1) n(c+1) / (c n(c)) - A) / (1 - A),  A = 6 n6 / n1,

    and what that frees goes to the unseen followers, in proportion to the lower order. An order with
    a share outside (0, 1], or a context that would free nothing, discounts absolutely instead. -#}
{% extends "backoff.sql" %}
{% block estimates %}
    select
        length,
        vocabulary_size,
        6 * n6 / n1 as cut,
        [
            {% for c in range(1, 6) %}
            ({{ c + 1 }} * n{{ c + 1 }} / ({{ c }} * n{{ c }}) - cut) / (1 - cut),
            {% endfor %}
        ] as shares,
        not coalesce(least(n1, n2, n3, n4, n5) > 0 and list_min(shares) > 0 and list_max(shares) <= 1, false)
            as fallback,
        lm_absolute_discount(n1, n2) as d
    from classes
{% endblock %}
{% block level %}
{% set masses %}
(
        select
            {{ gram | commas }},
            vocabulary_size,
            train_count as count,
            case when fallback or count not between 1 and 5 then 0 else count * (1 - shares[count]) end
                as good_turing,
            case when count > 0 then d else 0 end as absolute
        {{ seen }}
    ) as masses
    {%- endset %}
{% set lower %}left join probabilities_{{ n - 1 }} as lower on {{ matching('masses', gram[1:], 'lower') }}{% endset %}
contexts_{{ n }} as materialized (
    select
        {{ context | each('masses.{}, ', '') }}
        sum(count)::double as total,
        sum(good_turing) > 0 as by_good_turing,
        -- Where every word follows, none is left to take freed mass.
        {{ 'false' if n == 1 else 'count(*) = any_value(masses.vocabulary_size)' }} as full_house,
        case when by_good_turing then sum(good_turing) else sum(absolute) end / total as freed,
        {% if n == 1 %}
        freed as backoff
        {% else %}
        case when full_house then 1 else freed / (1 - fsum(lower.probability)) end as backoff
        {% endif %}
    from {{ masses }}
    {{ lower }}
    {{ 'group by ' ~ context | each('masses.{}') if context }}
),
probabilities_{{ n }} as materialized (
    select
        {{ gram | each('masses.{}') }},
        (count - case when full_house then 0 when by_good_turing then good_turing else absolute end) / total
            {{ '+ backoff * lower.probability' if n == 1 }} as probability
    from {{ masses }}
    join contexts_{{ n }} as contexts on {{ matching('masses', context, 'contexts') }}
    {% if n == 1 %}
    {{ lower }}
    union all select {{ START }}, 0
    {% endif %}
){{ ',' if n < order }}
{% endblock %}
