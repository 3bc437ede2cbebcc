-- One row per split and frequency.
-- count: A frequency
-- types: How many different words have it
create or replace view frequency_spectrum as
select split, count, count(*) as types
from lm_word_counts()
group by split, count
order by split, count;
