-- The rows of the `frequency_spectrum` view.
create or replace macro lm_frequency_spectrum() as table
select split, count, count(*) as types
from lm_word_counts()
group by split, count
order by split, count;
