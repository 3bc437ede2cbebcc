-- The rows of the `vocabulary` view.
create or replace macro lm_vocabulary() as table
select row_number() over (order by word) - 1 as dimension, word
from lm_word_counts()
where split = 'all'
order by dimension;
