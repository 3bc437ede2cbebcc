-- One row per bigram of a split, with four measures of association, as NLTK defines them.
-- Marginals and the total come from the bigram table, less the markers.
create or replace macro collocations_in(in_split) as table
with pairs as not materialized (
    {% if order > 1 %}
    select w1, w2, ({{ split_count('in_split') }})::bigint as count
    from lm_ngrams_2()
    where count > 0 and w1 != {{ START }} and w2 != {{ END }}
    {% else %}
    select w1, w1 as w2, 0::bigint as count from lm_counts_1 where false
    {% endif %}
),
firsts as materialized (select w1, sum(count)::double as first_count from pairs group by w1),
seconds as (select w2, sum(count)::double as second_count from pairs group by w2),
everything as (select sum(first_count) as total from firsts)
select
    text_w1.word as w1,
    text_w2.word as w2,
    count,
    log2(count * total / (first_count * second_count)) as pmi,
    lm_log_likelihood(count, first_count, second_count, total) as log_likelihood,
    (count - first_count * second_count / total) / sqrt(count) as t_score,
    2 * count / (first_count + second_count) as dice
from pairs
cross join everything
join firsts using (w1)
join seconds using (w2)
join lm_words as text_w1 on text_w1.word_id = pairs.w1
join lm_words as text_w2 on text_w2.word_id = pairs.w2;
