-- The rows of `concordance` for a relation of one phrase's occurrences, less the first `skip`.
create or replace macro lm_contexts(occurrences, width, at_most, skip) as table
with shown as (from query_table(occurrences) order by document_id, position, start limit at_most offset skip),
spelled as (
    select document_id, position, start, len(left_ids) as before, len(match_ids) as length,
        lm_spelled(left_ids || match_ids || right_ids) as words
    from lm_surroundings('shown', width)
)
select
    source,
    document_id,
    position,
    coalesce(array_to_string(words[1:before], ' '), '') as "left",
    array_to_string(words[before + 1:before + length], ' ') as "match",
    coalesce(array_to_string(words[before + length + 1:], ' '), '') as "right",
    (select count(*) from query_table(occurrences)) as matches
from spelled
join lm_present_documents() using (document_id)
order by document_id, position, start;
