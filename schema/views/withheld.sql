-- One row per sentence that is kept out of train, since a named dev or test file has it too.
-- position: The sentence's place in its document, from 1
-- text: Its tokens joined by one space
-- held_out_source: The dev or test source that has it
create or replace view withheld as
select
    lm_withheld.document_id,
    position,
    array_to_string(lm_spelled(word_ids), ' ') as text,
    lm_sources.name as held_out_source
from lm_withheld
join lm_sentences using (document_id, position)
join lm_documents as held_out on held_out.document_id = held_out_document_id
join lm_sources using (source_id)
order by lm_withheld.document_id, position;
