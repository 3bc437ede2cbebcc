-- The rows of the `zipf` view.
create or replace macro lm_zipf() as table
select
    split,
    row_number() over ranked as rank,
    word,
    count,
    count / sum(count) over (partition by split) as relative_frequency,
    sum(count) over ranked / sum(count) over (partition by split) as cumulative_frequency
from lm_word_counts()
window ranked as (partition by split order by count desc, word rows unbounded preceding)
order by split, rank;
