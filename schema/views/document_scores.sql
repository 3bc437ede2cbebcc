-- One row per document and split that it has sentences in: how well the default model predicts them.
create or replace view document_scores as
{% for split in splits %}
select id as document_id, '{{ split }}' as split, token_count as tokens, oov, log2_likelihood, perplexity
from (
    with models as (from lm_split_models(['{{ split }}'], {{ order }}, '{{ DEFAULT_SMOOTHING }}', lm_parameters())),
    model as (from lm_model('models', '{{ DEFAULT_SMOOTHING }}', {{ order }})),
    lists as (select document_id as id, word_ids as items from lm_stream('{{ split }}'))
    from lm_sentence_scores('lists', 'model', {{ order }})
)
where (select train_count > 0 from lm_counts_1 where w1 = {{ END }})
{{ ";" if loop.last else "union all" }}
{% endfor %}
