-- One row per word, in code-point order.
-- dimension: The word's place in one-hot vectors and its column in the document-term matrix, from 0
create or replace view vocabulary as
select row_number() over (order by word) - 1 as dimension, word
from lm_word_counts()
where split = 'all'
order by dimension;
