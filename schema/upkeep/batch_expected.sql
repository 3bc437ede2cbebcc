-- The perplexity of ordinary text: the median of the last seven batches, weighted by their tokens.
-- So neither a forced batch nor one of a few lines sets the standard. NULL if there is no batch.
with latest as (
    select perplexity, tokens from lm_batches where isfinite(perplexity) order by ingestion_id desc limit 7
),
ranked as (
    select perplexity, sum(tokens) over (order by perplexity) / sum(tokens) over () as share_up_to
    from latest
)
select min(perplexity) from ranked where share_up_to >= 0.5;
