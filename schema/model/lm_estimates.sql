{% macro estimates_of(method) -%}
lm_{{ method.name }}_estimates(
    {%- for name in method.parameters %}lm_{{ method.name }}_given_{{ name }}(given){{ ", " if not loop.last }}{% endfor -%}
)
{%- endmacro %}
-- One row per n-gram length, with what is the same for all its n-grams: the size of the vocabulary, and
-- each method's parameters and estimates, as in laplace_k, kneser_ney_d1 and adjusted_kneser_ney_d1.
-- The vocabulary is <unk>, </s> and the words that occur in train more than `cutoff` times.
create or replace macro lm_estimates(given, cutoff) as table
select
    classes.length,
    vocabulary_size,
    {% for method in methods %}
    {% for name in method.parameters %}
    lm_{{ method.name }}_given_{{ name }}(given) as {{ method.name }}_{{ name }},
    {% endfor %}
    {% for formula in method.formulas %}
    {% for name in method.estimates %}
    of_{{ formula.name }}.{{ name }} as {{ formula.name }}_{{ name }},
    {% endfor %}
    {% endfor %}
    {% endfor %}
from lm_count_classes as classes
cross join (
    select 2 + count(*) as vocabulary_size from lm_counts_1 where w1 > {{ END }} and train_count > cutoff
)
{% for method in methods if method.estimates %}
{% for formula in method.formulas %}
left join {{ estimates_of(method) }} as of_{{ formula.name }}
    on of_{{ formula.name }}.length = classes.length and of_{{ formula.name }}.adjusted = {{ formula.adjusted }}
{% endfor %}
{% endfor %}
where not classes.adjusted;

-- One row per model that could not estimate its discounts at some order, with a note that says so.
create or replace macro lm_notes(given) as table
select
    method_name,
    top,
    'fallback discounts at order ' || string_agg(length, ', ' order by length) as note
from (
    {% for method in methods if method.estimates %}
    select '{{ method.name }}' as method_name, top, length
    from {{ estimates_of(method) }}, unnest({{ orders }}) as orders(top)
    where fallback and length <= top and adjusted = ({{ method.adjusted_counts }} and length < top)
    {{ "union all" if not loop.last }}
    {% endfor %}
)
group by method_name, top;
