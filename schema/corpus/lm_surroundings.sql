-- One row per row of a relation of one phrase's occurrences: its word ids, and up to `width` of its
-- sentence's on each side. A join or a slice would copy the sentence for each occurrence, and a very
-- long one would then fill the memory.
create or replace macro lm_surroundings(occurrences, width) as table
with by_sentence as (
    select document_id, position, any_value(length) as length, list(start) as starts
    from query_table(occurrences)
    group by document_id, position
)
select document_id, position, unnest([
    {
        'start': start,
        'left_ids': list_select(word_ids, range(greatest(1, start - width), start)),
        'match_ids': list_select(word_ids, range(start, start + length)),
        'right_ids': list_select(word_ids, range(start + length, least(start + length + width, len(word_ids) + 1)))
    }
    for start in starts
], max_depth := 2)
from lm_sentences
join by_sentence using (document_id, position);
