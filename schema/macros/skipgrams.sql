-- One row per k-skip-n-gram: n words of a sentence, in order, that skip at most k words in all.
-- Words are spelled out only for the `at_most` commonest.
create or replace macro skipgrams(n := 2, k := 1, split := 'all', at_most := null) as table
with recursive shapes(steps) as (
    select [0]
    union all
    select steps || [step::integer]
    from shapes, range(n + k) as further(step)
    where len(steps) < n and step > steps[-1] and step <= len(steps) + k
),
picked as (
    select unnest([
        [word_ids[start + step] for step in steps] for start in range(1, len(word_ids) - steps[-1] + 1)
    ]) as ids
    from lm_stream(split), shapes
    where len(steps) = n
),
counted as materialized (select ids, count(*) as count from picked group by ids),
lowest as (select min(count) as least_count from (select count from counted order by count desc limit at_most))
select array_to_string(lm_spelled(ids), ' ') as skipgram, count
from counted, lowest
where count >= least_count
order by count desc, skipgram
limit at_most;
