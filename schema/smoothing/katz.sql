{#- Katz back-off. Counts up to 5 keep their Good-Turing share

        d(c) = ((c + 1) n(c+1) / (c n(c)) - A) / (1 - A),  A = 6 n6 / n1,

    and what that frees goes to the unseen followers, in proportion to the lower order. An order with
    a share outside (0, 1], or a context that would free nothing, discounts absolutely instead. -#}
{% extends "backoff.sql" %}
{% set context_estimates = ['d', 'words'] %}
{% set reads_lower_orders = true %}
{% block estimates %}
    select
        length,
        vocabulary_size as words,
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
{% block freed %}
    case when fallback or count not between 1 and 5 then 0 else count * (1 - shares[count]) end
{% endblock %}
{% block followers %}
        select
            {{ context | each('grams.{}, ', '') }}
            count(*) as types,
            sum(freed) as freed,
            fsum(lower.probability) as lower_mass
        from (
            select {{ gram | commas }}, train_count as count, {{ masses }}
            from lm_counts_{{ n }}, estimates
            where length = {{ n }} and {{ context_is_wanted }}
                and train_count > 0{{ ' and w1 != %d' % START if n == 1 }}
        ) as grams
        {{ join_lower }}
        group by all
{% endblock %}
{% block context %}
        context_count::double as total,
        followers.freed > 0 as by_good_turing,
        -- Where every word follows, none is left to take freed mass.
        {{ 'false' if n == 1 else 'types = words' }} as full_house,
        case when full_house then 1 else
            case when by_good_turing then followers.freed else types * d end / total
                {{ '/ (1 - lower_mass)' if n > 1 }}
        end as backoff
{% endblock %}
{% block probability %}
    case when count = 0 then 0 else
        (count - case when full_house then 0 when by_good_turing then freed else d end) / total
    end + {{ 'backoff' if n == 1 else '(count = 0)::integer * backoff' }} * lower_probability
{%- endblock %}
