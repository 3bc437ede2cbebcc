-- One row per split and word, by falling frequency.
-- rank: 1 for the commonest word; ties are broken by word
-- relative_frequency: count / tokens in the split
-- cumulative_frequency: Share of the split's tokens that the words up to this rank cover
create or replace view zipf as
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
