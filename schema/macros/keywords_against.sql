-- One row per word: how it sets this store apart from another, whose `zipf` view is named.
create or replace macro keywords_against(other_zipf, split := 'all') as table
with own as (select word, count from lm_word_counts() as words where words.split = split),
other as (select word, count from query_table(other_zipf) as words where words.split = split),
both_counts as (
    select word, coalesce(own.count, 0) as count, coalesce(other.count, 0) as reference_count
    from own
    full join other using (word)
)
from lm_keyness('both_counts');
