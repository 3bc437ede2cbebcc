-- One row per split (and 'all') and word that occurs in it. Markers are left out.
create or replace macro lm_word_counts() as table
select splits.split, word_id, word, {{ split_count('splits.split') }} as count
from unnest({{ splits + ['all'] }}) as splits(split)
cross join lm_counts_1
join lm_words on word_id = w1
where count > 0 and w1 not in ({{ START }}, {{ END }});
