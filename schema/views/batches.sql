-- One row per pipeline run that added text to an existing store. The new text is scored by the
-- default model as it stood before. What a changed source held already is neither added nor removed.
-- ingestion_id: The run's row of the ingestions view
-- documents: Documents that brought new text
-- tokens: Tokens of new text
-- removed_documents: Documents that lost text
-- removed_tokens: Tokens taken out
-- new_types: Different words that the store did not have
-- oov_rate: The share of the new tokens that were outside the model's vocabulary
-- perplexity: The new text's perplexity
-- expected_perplexity: That of ordinary text: of the batches before, or else of held-out text
create or replace view batches as
select
    ingestion_id,
    started_at,
    documents,
    tokens,
    removed_documents,
    removed_tokens,
    new_types,
    oov_rate,
    perplexity,
    expected_perplexity
from lm_batches
join lm_ingestions using (ingestion_id)
order by ingestion_id;
