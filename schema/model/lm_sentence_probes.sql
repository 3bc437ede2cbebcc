-- One row per prediction in a relation of sentences, which has `sentence_id` and `word_ids`.
create or replace macro lm_sentence_probes(sentences, model_order) as table
with padded as (
    select sentence_id, [{{ 'null, ' * (order - 1) }}{{ START }}] || word_ids || [{{ END }}] as ids
    from query_table(sentences)
)
select
    sentence_id,
    unnest(range(1, len(ids) - {{ order - 1 }})) as position,
    {% for w in words(1, order) %}
    case when {{ loop.revindex }} <= model_order
        then unnest(ids[{{ loop.index + 1 }}:-{{ loop.revindex }}])
    end as {{ w }},
    {% endfor %}
from padded;
