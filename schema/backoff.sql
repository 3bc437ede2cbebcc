{#- The frame that every file in smoothing/ extends.

    Each n-gram seen in train has a `count`, of which it keeps a part and frees a part for the
    next lower order. Over the followers of a context,

        total = sum(kept) + sum(freed) + prior
        P(word | context) = kept / total + (sum(freed) + prior) / total * P(word | shorter context)

    and the recurrence ends in `floor`, the uniform distribution. A method fills in the blocks.
    `freed` and `kept` may use `count`, {{ is_top }} (no longer context exists for this n-gram), the
    method's parameters, and the columns of its `estimates`; `kept` may use `freed` too. A method
    that sets has_prior gives `prior` among its estimates, and one that sets adjusted_counts gets
    continuation counts below the top order. One that sets reads_lower_orders gets all of their rows.

    Most followers occur once, and are never read: they are what is left of the context's own count.

    Held-out n-grams are stored with their real words, w1, w2... The model reads them as t1, t2...,
    in which a word that train lacks is <unk>. That matters only if train has <unk> itself.

    DuckDB's planning time grows with the cube of a plan's columns and subqueries, and the
    `evaluation` view holds many of these models. So the queries here are narrow and flat.
-#}
{% set carried = carried or [] %}
{% set held_out = "scope in ('dev', 'test', 'held_out')" %}
{% set in_vocabulary = '(w1 = %d or (train_count > 0 and w1 != %d))' % (UNKNOWN, START) %}
-- One row per n-gram in the scope, with the probability of its last word after the others.
-- With the scope 'all' this is the model in back-off form: the n-grams of train, each with the weight
-- that it gives the next lower order as a context. 'contexts' keeps those whose context is made of
-- `context_words`. With a split, or 'held_out' for dev and test, the rows are the n-grams of that text.
-- The row of length 0 has the weight of an unseen context, and a note.
create or replace macro lm_model_{{ smoothing }}(
    model_order, scope, context_words := []::integer[]{{ parameters | declared }}
) as table
with
probabilities_0 as materialized (
    select
        count(*) as vocabulary_size,
        sum(train_count)::bigint as train_count,
        {% block floor %}1 / vocabulary_size{% endblock %} as probability
    from lm_counts_1
    where {{ in_vocabulary }}
),
classes as (
    from lm_count_classes, probabilities_0
    where length <= model_order
        and adjusted = {{ '(length < model_order)' if adjusted_counts else 'false' }}
),
estimates as materialized (
    {% block estimates %}select length, false as fallback from classes{% endblock %}

),
{% for n in orders %}
{% set gram, context = words(1, n), words(1, n - 1) %}
{% set as_trained = words(1, n, 't') %}
{% set is_top = '(%d = model_order%s)' % (n, ' or w1 = %d' % START if n > 1 else '') %}
{% set counted = ['train_count', 'continuation_count'] if adjusted_counts and n < order else ['train_count'] %}
{% set count = 'case when %s then train_count else continuation_count end' % is_top
    if counted | length > 1 else 'train_count' %}
{% set masses -%}
({% block freed scoped %}0{% endblock %})::double as freed, ({% block kept scoped %}0{% endblock %})::double as kept
{%- endset %}
{% set wanted -%}
{{ n }} <= model_order
{%- if n > 1 %} and (scope != 'contexts' or ({{ context | each('list_contains(context_words, {})', ' and ') }})){% endif %}
{%- endset %}
{% set lower %}left join probabilities_{{ n - 1 }} as lower on {{ matching('grams', gram[1:], 'lower') }}{% endset %}
contexts_{{ n }} as (
    select
        {{ (context + as_trained[:-1]) | each('contexts.{}, ', '') }}
        contexts.train_count as context_count,
        {% block context scoped %}
        context_count - coalesce(followers.occurrences, 0) as singles,
        singles * contexts.freed + coalesce(followers.freed, 0){{ ' + prior' if has_prior }} as all_freed,
        singles * contexts.kept + coalesce(followers.kept, 0) + all_freed as total,
        {% block backoff scoped %}all_freed / total{% endblock %} as backoff
        {% endblock %}
    from (
        select {{ (context + as_trained[:-1] + carried) | each('{}, ', '') }}train_count, 1 as count, {{ masses }}
        from probabilities_{{ n - 1 }}, estimates
        where length = {{ n }} and {{ wanted }}{{ ' and train_count > 0 and w%d != %d' % (n - 1, END) if n > 1 }}
    ) as contexts
    left join (
        {% block followers scoped %}
        select
            {{ context | each('{}, ', '') }}
            sum(train_count::double) as occurrences, sum(freed) as freed, sum(kept) as kept
        from (
            select {{ context | each('{}, ', '') }}train_count, {{ count }} as count, {{ masses }}
            from lm_counts_{{ n }}, estimates
            where length = {{ n }} and {{ wanted }} and train_count > 1{{ ' and w1 != %d' % START if n == 1 }}
        )
        {{ 'group by ' ~ context | commas if context }}
        {% endblock %}
    ) as followers on true
        {% for w in context %}
        and followers.{{ w }} = case when {{ held_out }} then contexts.{{ as_trained[loop.index0] }} else contexts.{{ w }} end
        {% endfor %}
),
probabilities_{{ n }} as {{ 'materialized ' if n < order }}(
    select
        {{ (gram + as_trained) | commas }},
        {{ splits | each('{}_count') }},
        train_count / context_count as frequency,
        {% if n == 1 %}
        (w1 != {{ START }})::integer *
        {% endif %}
        coalesce(
            {% block probability scoped %}case when count > 0 then kept / total else 0 end + backoff * lower_probability{% endblock %},
            {{ self.unseen_backoff() }} * lower_probability
        ) as probability
    from (
        select *, {{ count }} as count, {{ masses }}
        from (
            select
                {{ gram | each('grams.{}') }},
                {{ counted | each('coalesce(unknown.{0}, grams.{0}) as {0}') }},
                grams.dev_count,
                grams.test_count,
                contexts.*{{ ' exclude (%s)' % (context | commas) if context }},
                {% if n == 1 %}
                case when grams.train_count > 0 then grams.w1 else {{ UNKNOWN }} end as t1,
                {% else %}
                lower.t{{ n - 1 }} as t{{ n }},
                {% endif %}
                lower.probability as lower_probability
            from (
                from lm_counts_{{ n }}
                where {{ wanted }} and (
                    case scope
                        when 'dev' then dev_count > 0
                        when 'test' then test_count > 0
                        when 'held_out' then dev_count > 0 or test_count > 0
                        else train_count > 0{{ ' or w1 = %d' % UNKNOWN if n == 1 }}
                    end
                    {{ 'or (%d < model_order and train_count > 0)' % n if reads_lower_orders }}
                )
            ) as grams
            -- As inner joins, these two might be joined to each other first, which explodes.
            left join contexts_{{ n }} as contexts on {{ matching('grams', context, 'contexts') }}
            {{ lower }}
            {% if n == 1 %}
            left join (from lm_counts_1 where {{ held_out }} and w1 = {{ UNKNOWN }}) as unknown
                on unknown.w1 = case when grams.train_count > 0 then grams.w1 else {{ UNKNOWN }} end
            {% else %}
            left join (
                -- Through a list, so that the planner takes these rows for as few as they are.
                select unnest(list(struct_pack({{ (gram + counted) | commas }})), recursive := true)
                from lm_counts_{{ n }}
                join trained_unknown on least({{ gram | commas }}) = t1
                where {{ held_out }} and {{ n }} <= model_order and train_count > 0
            ) as unknown
                on {{ matching('contexts', as_trained[:-1], 'unknown') }} and lower.t{{ n - 1 }} = unknown.w{{ n }}
            {% endif %}
        ), estimates
        where length = {{ n }}
    )
){{ ',' if n < order }}
{% if n == 1 and order > 1 %}
trained_unknown as materialized (select t1 from probabilities_1 where t1 != w1 and train_count > 0 limit 1),
{% endif %}
{% endfor %}
select
    0 as length,
    {% block unseen_backoff %}1{% endblock %}::double as backoff,
    (
        select 'fallback discounts at order ' || string_agg(estimates.length, ', ' order by estimates.length)
        from estimates
        where fallback
    ) as note
{% for n in orders %}
union all by name
select
    {{ n }} as length,
    {{ words(1, n) | each('grams.{}') }},
    grams.t{{ n }} as word_id,
    {{ splits | each('{}_count') }},
    frequency,
    probability{{ ', backoff' if n < order }}
from probabilities_{{ n }} as grams
{% if n < order %}
left join (from contexts_{{ n + 1 }} where scope in ('all', 'contexts')) as contexts
    on {{ matching('grams', words(1, n), 'contexts') }}
{% endif %}
{% endfor %};

-- One row per split in the scope: how well the model predicts it.
create or replace macro lm_evaluate_{{ smoothing }}(model_order, scope{{ parameters | declared }}) as table
with model as (from lm_model_{{ smoothing }}(model_order, scope{{ parameters | passed }}))
from lm_evaluate('model', model_order, scope);
