{#- Pieces of SQL that several files share. -#}

{% macro counts() -%}
train_count::bigint + dev_count + test_count as count,
    train_count::bigint as train_count,
    dev_count::bigint as dev_count,
    test_count::bigint as test_count
{%- endmacro %}

{#- Joins that give the text of each id column: w1 as text_w1.word, and so on. -#}
{% macro spell(table, columns) -%}
{% for w in columns %}
join lm_words as text_{{ w }} on text_{{ w }}.word_id = {{ table }}.{{ w }}
{% endfor %}
{%- endmacro %}

{% macro context_text(n) -%}
{% for w in words(1, n - 1) %}text_{{ w }}.word{{ " || ' ' || " if not loop.last }}{% else %}''{% endfor %}
{%- endmacro %}

{#- The body of unigrams, bigrams and trigrams. Beyond the store's order they are empty. -#}
{% macro fixed_order(n) -%}
select
    {% for w in words(1, n) %}
    text_{{ w }}.word as {{ w }},
    {% endfor %}
    {{ counts() }}
{% if n <= order %}
from lm_ngrams_{{ n }}() as counts
{% else %}
from (select *{% for w in words(2, n) %}, w1 as {{ w }}{% endfor %} from lm_counts_1 where false) as counts
{% endif %}
{{ spell('counts', words(1, n)) }}
{{- 'where count > 0' if n == 1 }}
{%- endmacro %}

{#- The options of a macro that takes a model: n := 3, smoothing := 'kneser_ney', k := null... -#}
{% macro model_options() -%}
n := {{ order }}, smoothing := '{{ DEFAULT_SMOOTHING }}'
{%- for name in parameter_users %}, "{{ name }}" := null{% endfor %}
{%- endmacro %}

{#- Those of them that are parameters, as one value: lm_parameters(k := k, ...). -#}
{% macro given() -%}
lm_parameters({% for name in parameter_users %}"{{ name }}" := "{{ name }}"{{ ", " if not loop.last }}{% endfor %})
{%- endmacro %}

{#- A formula's call. Unless it sees to pruning itself, the pruned share goes to the order below. -#}
{% macro probability(formula) -%}
{% if "pruned" in formula.method.arguments -%}
lm_{{ formula.method.name }}({{ formula.columns }})
{%- else -%}
(1 - {{ formula.kind }}pruned_share) * lm_{{ formula.method.name }}({{ formula.columns }})
    + {{ formula.kind }}pruned_share * {{ formula.method.name }}_lower
{%- endif %}
{%- endmacro %}

{#- A context's back-off weight: the probability of a word with count 0, over that at the order below. -#}
{% macro backoff(formula) -%}
{% if "pruned" in formula.method.arguments -%}
vocabulary_size * lm_{{ formula.method.name }}({{ formula.columns_if_unseen }})
{%- else -%}
(1 - {{ formula.kind }}pruned_share) * vocabulary_size * lm_{{ formula.method.name }}({{ formula.columns_if_unseen }})
    + {{ formula.kind }}pruned_share
{%- endif %}
{%- endmacro %}

{# Whether the word at `place` is in the part from first_id to last_id. Place 0 is the empty context. #}
{% macro in_part(place) -%}
{{ "(first_id is null or w%d between first_id and last_id)" % place if place else "true" }}
{%- endmacro %}
