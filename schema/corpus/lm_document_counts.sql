-- One row per document and word id in a split, or in 'all'.
create or replace macro lm_document_counts(in_split) as table
select document_id, word_id, count(*) as count
from (select document_id, unnest(word_ids) as word_id from lm_stream(in_split))
group by document_id, word_id;
