-- One row per split and n-gram seen in it.
-- P(word | context) = count(context, word) / count(context, any word)
-- context_count: How often the context comes before any predicted word
-- probability: count / context_count
{% import "fragments.sql" as shared with context %}
create or replace view mle as
{% for n in orders %}
{% set context = words(1, n - 1) %}
(
    with predicted as not materialized (
        select split, {{ words(1, n) }}, {{ split_count('split') }} as count
        from lm_ngrams_{{ n }}(), unnest({{ splits + ['all'] }}) as splits(split)
        where count > 0 and w{{ n }} != {{ START }}
    ),
    -- A context is followed by something each time that it occurs, so its own count is the total.
    contexts as (
        {% if n == 1 %}
        select split, '' as context, sum(count)::bigint as context_count from predicted group by split
        {% else %}
        select
            split,
            {{ context }},
            {{ shared.context_text(n) }} as context,
            {{ split_count('split') }} as context_count
        from lm_ngrams_{{ n - 1 }}() as counts
        {{ shared.spell('counts', context) }}
        cross join unnest({{ splits + ['all'] }}) as splits(split)
        where context_count > 0
        {% endif %}
    )
    select split, {{ n }} as n, context, word, count, context_count, count / context_count as probability
    from predicted
    join contexts using (split{% for w in context %}, {{ w }}{% endfor %})
    join lm_words on word_id = w{{ n }}
){{ ';' if loop.last else ' union all' }}
{% endfor %}
