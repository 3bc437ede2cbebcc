-- One row per document that counts: the rows of the view `documents`.
create or replace macro lm_present_documents() as table
with left_out as (
    select document_id, count(*) as sentences, sum(tokens)::bigint as tokens
    from lm_withheld
    group by document_id
)
select
    document_id,
    name as source,
    lm_documents.sentences - coalesce(left_out.sentences, 0) as sentences,
    lm_documents.tokens - coalesce(left_out.tokens, 0) as tokens,
    metadata,
    started_at as ingested_at
from lm_documents
join lm_sources using (source_id)
join lm_ingestions
    on lm_ingestions.ingestion_id = coalesce(lm_documents.ingestion_id, lm_sources.ingestion_id)
left join left_out using (document_id)
where not repeated;
