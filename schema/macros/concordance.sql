-- One row per occurrence of a phrase, given as a list of tokens, with up to `width` tokens of its
-- sentence on each side. `matches` is their full number, however few `at_most` lets through.
create or replace macro concordance(
    phrase, width := 5, ignore_case := false, split := 'all', at_most := null
) as table
with found as materialized (from lm_occurrences([phrase], ignore_case, split)),
shown as (from found order by document_id, position, start limit at_most)
select
    source,
    document_id,
    position,
    coalesce(array_to_string(lm_spelled(word_ids[greatest(1, start - width):start - 1]), ' '), '') as "left",
    array_to_string(lm_spelled(word_ids[start:start + length - 1]), ' ') as "match",
    coalesce(array_to_string(lm_spelled(word_ids[start + length:start + length + width - 1]), ' '), '')
        as "right",
    (select count(*) from found) as matches
from lm_sentences
join shown using (document_id, position)
join documents using (document_id)
order by document_id, position, start;
