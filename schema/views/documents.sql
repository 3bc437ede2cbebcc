-- One row per document: a text file, or one record of a structured file.
-- sentences: Sentences in the document, less those withheld
-- tokens: Tokens in the document, markers left out
-- metadata: The record's other fields and the parts of its path that a pattern named
-- ingested_at: When its ingest began, in UTC
create or replace view documents as
from lm_present_documents();
