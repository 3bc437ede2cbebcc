-- One row per sentence.
-- position: The sentence's place in its document, from 1
-- tokens: Its tokens, without markers
-- text: Its tokens joined by one space
create or replace view sentences as
select document_id, position, split, tokens, array_to_string(tokens, ' ') as text
from (select *, lm_spelled(word_ids) as tokens from lm_stream('all'));
