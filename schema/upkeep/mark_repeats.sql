-- Marks the documents that --dedupe leaves out. They stay stored, so that one comes back when the
-- copy that was kept goes. A held-out copy is the one kept, and then one that was not deduplicated.
update lm_documents
set repeated = ranked.repeated
from (
    select
        document_id,
        coalesce(lm_sources.named_split, lm_documents.named_split) as named_for,
        dedupe and tokens > 0 and 1 < row_number() over (
            partition by token_hash, sentences, tokens
            order by nullif(named_for, 0) desc nulls last, dedupe, named_for nulls last, document_id
        ) as repeated
    from lm_documents
    join lm_sources using (source_id)
) as ranked
where lm_documents.document_id = ranked.document_id and lm_documents.repeated != ranked.repeated;
