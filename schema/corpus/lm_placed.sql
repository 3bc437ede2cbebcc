-- One row per sentence of the documents in a relation of placements, with its split's number.
-- Those that are withheld from train are left out.
create or replace macro lm_placed(placements, withheld := 'lm_withheld') as table
select document_id, position, splits[hashed_split + 1] as split_id, word_ids
from lm_sentences
join query_table(placements) using (document_id)
anti join query_table(withheld) using (document_id, position);
