-- One row per word within `width` tokens of a phrase, in the same sentence: how often it stands
-- before and after the phrase, and the four measures of `collocations`. The table behind them counts
-- places in windows: each token of the split is taken to lie in 2 * width of them.
-- log_likelihood is negative for a word that is rarer near the phrase than elsewhere.
create or replace macro collocates(
    phrase, width := 5, ignore_case := false, split := 'all', wildcards := false
) as table
with found as (from lm_occurrences([phrase], ignore_case, split, wildcards := wildcards)),
neighbours as (
    select unnest(left_ids) as left_id, unnest(right_ids) as right_id from lm_surroundings('found', width)
),
near as materialized (
    select word_id, count(*) as count, count(*) filter (side = 'left_id') as before
    from neighbours unpivot (word_id for side in (left_id, right_id))
    group by word_id
),
everywhere as materialized (
    select word_id, word, 2 * width * count::double as word_places
    from lm_word_counts() as words
    where words.split = split
),
totals as (
    select
        (select sum(count)::double from near) as phrase_places,
        (select sum(word_places) from everywhere) as total
)
select
    word,
    count,
    before,
    count - before as after,
    log2(count * total / (phrase_places * word_places)) as pmi,
    sign(pmi) * lm_log_likelihood(count, phrase_places, word_places, total) as log_likelihood,
    (count - phrase_places * word_places / total) / sqrt(count) as t_score,
    2 * count / (phrase_places + word_places) as dice
from near
join everywhere using (word_id)
cross join totals
order by log_likelihood desc, word;
