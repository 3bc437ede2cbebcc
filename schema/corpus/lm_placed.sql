-- One row per sentence of the documents in a relation of placements, with its split's number.
create or replace macro lm_placed(placements) as table
select document_id, position, splits[hashed_split + 1] as split_id, word_ids
from lm_sentences
join query_table(placements) using (document_id);
