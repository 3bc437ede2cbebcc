{#- The frame that every file in smoothing/ extends.

    Each n-gram seen in train has a `count`, of which it keeps a part and frees a part for the
    next lower order. Over the followers of a context,

        total = sum(kept) + sum(freed) + prior
        P(word | context) = kept / total + (sum(freed) + prior) / total * P(word | shorter context)

    and the recurrence ends in `floor`, the uniform distribution. A method fills in the blocks.
    `freed` and `kept` may use `count`, {{ is_top }} (no longer context exists for this n-gram), the
    method's parameters, and the columns of its `estimates`; `kept` may use `freed` too. A method
    that sets has_prior gives `prior` among its estimates, and one that sets adjusted_counts gets
    continuation counts below the top order.

    DuckDB's planning time grows with the cube of a plan's columns and subqueries, and the
    `evaluation` view holds many of these models. So the queries here are narrow and flat.
-#}
-- One row per n-gram of a model in back-off form: its probability, and the weight that it gives the
-- next lower order as a context. The row of length 0 has the weight of an unseen context, and a note.
-- `scope` limits the rows to those that a question needs: 'dev', 'test' or 'held_out' (both) to
-- those that score that text, and 'contexts' to those whose context is made of `context_words`.
-- Anything else gives all.
create or replace macro lm_model_{{ smoothing }}(
    model_order, scope, context_words := []::integer[]{{ parameters | declared }}
) as table
with
probabilities_0 as materialized (
    select count(*) as vocabulary_size, {% block floor %}1 / vocabulary_size{% endblock %} as probability
    from lm_counts_1
    where w1 = {{ UNKNOWN }} or (train_count > 0 and w1 != {{ START }})
),
classes as (
    from lm_count_classes, probabilities_0
    where length <= model_order and adjusted = {{ '(length < model_order)' if adjusted_counts else 'false' }}
),
estimates as materialized (
    {% block estimates %}select length, false as fallback from classes{% endblock %}

),
{% set all_freed = 'sum(freed) + any_value(prior)' if has_prior else 'sum(freed)' %}
{% for n in orders %}
{% set gram, context = words(1, n), words(1, n - 1) %}
{% set is_top = '(%d = model_order or w1 = %d)' % (n, START) %}
{% set count = 'case when %s then train_count else continuation_count end' % is_top
    if adjusted_counts and n < order else 'train_count' %}
{% set seen %}
from lm_counts_{{ n }} as counts, estimates
        where length = {{ n }} and {{ n }} <= model_order
            {% if n == 1 %}
            and (w1 = {{ UNKNOWN }} or (train_count > 0 and w1 != {{ START }}))
            {%- else %}
            and train_count > 0
            and (scope != 'contexts' or ({{ context | each('list_contains(context_words, {})', ' and ') }}))
            {%- endif %}
{% endset %}
{% block level scoped %}
{% set masses %}
select
            {{ gram | commas }},
            {{ count }} as count,{{ ' prior,' if has_prior }}
            ({% block freed scoped %}{% endblock %})::double{{ ' * (count > 0)::integer' if n == 1 }} as freed,
            ({% block kept scoped %}{% endblock %})::double{{ ' * (count > 0)::integer' if n == 1 }} as kept
        {{ seen }}
{%- endset %}
contexts_{{ n }} as materialized (
    select
        {{ context | each('{}, ', '') }}
        sum(kept) + {{ all_freed }} as total,
        {% block backoff scoped %}({{ all_freed }}) / total{% endblock %} as backoff
    from (
        {{ masses }}
    )
    {% if n > 1 %}
    semi join probabilities_{{ n - 1 }} using ({{ context | commas }})
    {% endif %}
    {{ 'group by ' ~ context | commas if context }}
),
probabilities_{{ n }} as materialized (
    select
        {{ gram | each('masses.{}') }},
        {% block probability scoped %}kept / total + backoff * lower.probability{% endblock %} as probability
    from (
        {{ masses }}
            and (
                case scope
                    when 'dev' then dev_count > 0
                    when 'test' then test_count > 0
                    when 'held_out' then dev_count > 0 or test_count > 0
                    else true
                end
                -- Held-out text reaches these through its unknown words, which are counted as themselves.
                or {{ UNKNOWN }} in ({{ gram | commas }})
            )
    ) as masses
    join contexts_{{ n }} as contexts on {{ matching('masses', context, 'contexts') }}
    -- Always matches. As an inner join it might be joined to the contexts first, which explodes.
    left join probabilities_{{ n - 1 }} as lower on {{ matching('masses', gram[1:], 'lower') }}
    {% if n == 1 %}
    union all select {{ START }}, 0
    {% endif %}
){{ ',' if n < order }}
{% endblock %}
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
{% if n < order %}
select {{ n }} as length, {{ words(1, n) | commas }}, probability, backoff
from probabilities_{{ n }}
left join contexts_{{ n + 1 }} using ({{ words(1, n) | commas }})
{% else %}
select {{ n }} as length, {{ words(1, n) | commas }}, probability from probabilities_{{ n }}
{% endif %}
{% endfor %};


-- One row per split in the scope: how well the model predicts it.
create or replace macro lm_evaluate_{{ smoothing }}(model_order, scope{{ parameters | declared }}) as table
with model as materialized (
    from lm_model_{{ smoothing }}(model_order, scope{{ parameters | passed }})
)
from lm_evaluate('model', model_order, scope);
