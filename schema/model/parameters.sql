{# What the methods' files declare, as SQL. #}

-- The parameters that a user has given, as one value. NULL stands for the method's own default.
create or replace macro lm_parameters(
    {% for name in parameter_users %}
    "{{ name }}" := null{{ "," if not loop.last }}
    {% endfor %}
) as {
    {% for name, users in parameter_users.items() %}
    '{{ name }}': "{{ name }}"::{{ users[0].parameters[name].sql_type }},
    {% endfor %}
};
{% for method in methods %}
{% for parameter in method.parameters.values() %}

-- The parameter `{{ parameter.name }}` of {{ method.name }}: as given, or else its default.
create or replace macro lm_{{ method.name }}_given_{{ parameter.name }}(given) as
coalesce(given['{{ parameter.name }}'], {{ parameter.sql_default }});

-- Whether that parameter is within its bounds.
create or replace macro lm_{{ method.name }}_allows_{{ parameter.name }}("{{ parameter.name }}", model_order) as
{{ parameter.valid }};
{% endfor %}
{% endfor %}

-- No rows if there is such a model, and otherwise an error that says why not.
create or replace macro lm_model_faults(method, model_order, given) as table
select true as fault
where case
    when not coalesce(method in ({% for method in methods %}'{{ method.name }}', {% endfor %}), false)
        then error('smoothing must be one of{% for method in methods %} {{ method.name }}{{ "," if not loop.last }}{% endfor %}')
    when not coalesce(model_order in {{ orders | list }}, false)
        then error('n must be a whole number from 1 to {{ order }}')
    {% for name, users in parameter_users.items() %}
    when given['{{ name }}'] is not null
        {% for user in users %}
        and method != '{{ user.name }}'
        and given['{{ name }}'] is distinct from {{ user.parameters[name].sql_default }}
        {% endfor %}
        then error(method || ' has no parameter {{ name }}')
    {% endfor %}
    {% for method in methods %}
    {% for name, parameter in method.parameters.items() %}
    when method = '{{ method.name }}'
        {% if not method.needs_tuning %}
        and given['{{ name }}'] is not null
        {% endif %}
        and not lm_{{ method.name }}_allows_{{ name }}(given['{{ name }}'], model_order)
        then error($${{ name }} must be {{ parameter.must_be }}$$)
    {% endfor %}
    {% endfor %}
    when (select train_count = 0 from lm_counts_1 where w1 = {{ END }}) then error('train is empty')
    else false
end;
