-- One row per k-skip-n-gram: n words of a sentence, in order, that skip at most k words in all.
-- Words are spelled out only for the `at_most` commonest.
-- n is 1 to 10 and k is 0 to 10, and together they may give 1,000 skip-grams at each token.
create or replace macro skipgrams(n := 2, k := 1, split := 'all', at_most := null) as table
with recursive reach as (
    select case
        when (n between 1 and 10 and k between 0 and 10) is not true
            then error('n must be from 1 to 10, and k from 0 to 10')
        when factorial((n - 1 + k)::integer) > 1000 * factorial((n - 1)::integer) * factorial(k::integer)
            then error('n and k give over 1,000 skip-grams at every token: lower n or k')
        else n + k
    end as width
),
further as materialized (select unnest(range(width)) as step from reach),
shapes(steps) as (
    select [step::integer] from further where step = 0
    union all
    select steps || [step::integer]
    from shapes, further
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
