-- One row per document: a text file, or one record of a structured file.
-- sentences: Sentences in the document
-- tokens: Tokens in the document, markers left out
-- metadata: The record's other fields and the parts of its path that a pattern named
-- ingested_at: When its ingest began, in UTC
create or replace view documents as
select document_id, name as source, sentences, tokens, metadata, started_at as ingested_at
from lm_documents
join lm_sources using (source_id)
join lm_ingestions using (ingestion_id)
where not repeated;
