-- One row per word that a batch brought in, for as long as the store has the word.
-- ingestion_id: The batch's row of the batches view
-- word: A word that no split had before
-- count: Its occurrences in the batch
create or replace view new_words as
select ingestion_id, word, count
from lm_new_words
join lm_words using (word_id)
order by ingestion_id, count desc, word;
