{#- The frame that every file in smoothing/ extends.

    Each n-gram seen in train has a `count`, of which it keeps a part and frees a part for the
    next lower order. Over the followers of a context,

        total = sum(kept) + sum(freed) + prior
        P(word | context) = kept / total + (sum(freed) + prior) / total * P(word | shorter context)

    and the recurrence ends in `floor`, the uniform distribution. A method fills in the blocks.
    `freed` and `kept` may use `count`, {{ is_top }} (no longer context exists for this n-gram), the
    method's parameters, and the columns of its `estimates`; `kept` may use `freed` too. It may set:

        adjusted_counts      `count` is the continuation count below the top order
        context_estimates    the estimates that the block `context` uses, such as `prior`
        reads_lower_orders   the block `followers` may look up any n-gram of the order below

    Held-out n-grams are stored with their real words, w1, w2... The model reads them as t1, t2...,
    in which a word that train lacks is <unk>. That matters only if train has <unk> itself.

    DuckDB's planning time grows with the cube of a plan's columns and subqueries, and the
    `evaluation` view holds many of these models. So the queries here are narrow and flat.
-#}
{% set context_estimates = context_estimates or [] %}
{% set held_out = "scope in ('dev', 'test', 'held_out')" %}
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
    where w1 = {{ UNKNOWN }} or (train_count > 0 and w1 != {{ START }})
),
classes as (
    from lm_count_classes, probabilities_0
    where length <= model_order
        and adjusted = {{ '(length < model_order)' if adjusted_counts else 'false' }}
),
estimates as materialized (
    {% block estimates %}select length, false as fallback from classes{% endblock %}

),
-- Empty unless it is needed, which spares the search for the n-grams that hold <unk>.
trained_unknown as materialized (
    select w1 as unknown_id
    from lm_counts_1
    where w1 = {{ UNKNOWN }} and train_count > 0
        and exists (from lm_counts_1 where train_count = 0 and w1 > {{ END }})
),
{% for n in orders %}
{% set gram, context, as_trained = words(1, n), words(1, n - 1), words(1, n, 't') %}
{% set is_top = '(%d = model_order%s)' % (n, ' or w1 = %d' % START if n > 1 else '') %}
{% set is_adjusted = adjusted_counts and n < order %}
{% set counts = ['train_count'] + (['continuation_count'] if is_adjusted else []) %}
{% set count = 'case when %s then train_count else continuation_count end' % is_top
    if is_adjusted else 'train_count' %}
{% set masses -%}
    ({% block freed scoped %}0{% endblock %})::double as freed,
    ({% block kept scoped %}0{% endblock %})::double as kept
{%- endset %}
{% set context_is_wanted -%}
    {{ n }} <= model_order
    {% for w in context %}
    and (scope != 'contexts' or list_contains(context_words, {{ w }}))
    {% endfor %}
{%- endset %}
{% set join_lower -%}
    left join probabilities_{{ n - 1 }} as lower on {{ matching('grams', gram[1:], 'lower') }}
{%- endset %}
{% set grams_in_scope -%}
    from lm_counts_{{ n }}
    where {{ context_is_wanted }} and (
        case scope
            when 'dev' then dev_count > 0
            when 'test' then test_count > 0
            when 'held_out' then dev_count > 0 or test_count > 0
            else train_count > 0{{ ' or w1 = %d' % UNKNOWN if n == 1 }}
        end
        {{ 'or (%d < model_order and train_count > 0)' % n if reads_lower_orders }}
    )
{%- endset %}
{% set last_as_trained = 'lower.t%d' % (n - 1) if n > 1
    else 'case when grams.train_count > 0 then grams.w1 else %d end' % UNKNOWN %}
{% set trained_with_unknown -%}
    {# Through a list, so that the planner takes these rows for as few as they are. #}
    select unnest(list(struct_pack({{ (gram + counts) | commas }})), recursive := true)
    from lm_counts_{{ n }}
    join trained_unknown on least({{ gram | commas }}) = unknown_id
    where {{ held_out }} and {{ n }} <= model_order and train_count > 0
{%- endset %}
contexts_{{ n }} as (
    select
        {{ (context + as_trained[:-1]) | each('contexts.{}, ', '') }}
        contexts.train_count as context_count,
        {% block context scoped %}
        -- Most followers occur once, and are never read: they are the rest of the context's own count.
        context_count - coalesce(followers.occurrences, 0) as singles,
        singles * contexts.freed + coalesce(followers.freed, 0)
            {{ '+ prior' if 'prior' in context_estimates }} as all_freed,
        singles * contexts.kept + coalesce(followers.kept, 0) + all_freed as total,
        {% block backoff scoped %}all_freed / total{% endblock %} as backoff
        {% endblock %}
    from (
        select
            {{ (context + as_trained[:-1] + context_estimates) | each('{}, ', '') }}
            train_count,
            1 as count,
            {{ masses }}
        from probabilities_{{ n - 1 }}, estimates
        where length = {{ n }} and {{ context_is_wanted }}
            {{ 'and train_count > 0 and w%d != %d' % (n - 1, END) if context }}
    ) as contexts
    left join (
        {% block followers scoped %}
        select
            {{ context | each('{}, ', '') }}
            sum(train_count::double) as occurrences, sum(freed) as freed, sum(kept) as kept
        from (
            select {{ context | each('{}, ', '') }}train_count, {{ count }} as count, {{ masses }}
            from lm_counts_{{ n }}, estimates
            where length = {{ n }} and {{ context_is_wanted }}
                and train_count > 1{{ ' and w1 != %d' % START if n == 1 }}
        )
        {{ 'group by ' ~ context | commas if context }}
        {% endblock %}
    ) as followers on true
        {% for w in context %}
        and followers.{{ w }} = case when {{ held_out }} then t{{ loop.index }} else contexts.{{ w }} end
        {% endfor %}
),
probabilities_{{ n }} as {{ 'materialized ' if n < order }}(
    select
        {{ (gram + as_trained) | commas }},
        {{ splits | each('{}_count') }},
        train_count / context_count as frequency,
        {{ '(w1 != %d)::integer * ' % START if n == 1 }}coalesce(
            {% block probability scoped %}
            case when count > 0 then kept / total else 0 end + backoff * lower_probability
            {% endblock %},
            {{ self.unseen_backoff() }} * lower_probability
        ) as probability
    from (
        select *, {{ count }} as count, {{ masses }}
        from (
            select
                {{ gram | each('grams.{}') }},
                {{ counts | each('coalesce(unknown.{0}, grams.{0}) as {0}') }},
                grams.dev_count,
                grams.test_count,
                contexts.*{{ ' exclude (%s)' % (context | commas) if context }},
                {{ last_as_trained }} as t{{ n }},
                lower.probability as lower_probability
            from ({{ grams_in_scope }}) as grams
            -- As inner joins, these two might be joined to each other first, which explodes.
            left join contexts_{{ n }} as contexts on {{ matching('grams', context, 'contexts') }}
            {{ join_lower }}
            left join ({{ trained_with_unknown }}) as unknown
                on {{ matching('contexts', as_trained[:-1], 'unknown') }}
                and {{ last_as_trained }} = unknown.w{{ n }}
        ), estimates
        where length = {{ n }}
    )
){{ ',' if n < order }}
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
