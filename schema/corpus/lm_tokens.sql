-- One row per token in a split, or in 'all'. `place` counts from 1 within the sentence.
create or replace macro lm_tokens(in_split) as table
select
    document_id, position, len(word_ids) as sentence_length,
    unnest(range(1, len(word_ids) + 1)) as place, unnest(word_ids) as word_id
from lm_stream(in_split);
