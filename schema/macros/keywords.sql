-- One row per word: how it sets the documents whose metadata field matches a glob pattern apart
-- from those that match `against`, or else from all the others.
create or replace macro keywords(field, pattern, against := '*', split := 'all') as table
with groups as (
    select document_id, coalesce(lm_field(metadata, source, field), '') as value,
        value = pattern or value glob pattern as is_target
    from lm_present_documents()
    where case when lm_known_field(field) then is_target or value = against or value glob against end
),
by_id as (
    select word_id, count_if(is_target) as count, count_if(not is_target) as reference_count
    from (select is_target, unnest(word_ids) as word_id from lm_stream(split) join groups using (document_id))
    group by word_id
),
group_counts as (select word, count, reference_count from by_id join lm_words using (word_id))
from lm_keyness('group_counts');
