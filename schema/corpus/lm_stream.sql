-- One row per sentence in a split, or in 'all', as word ids.
create or replace macro lm_stream(in_split) as table
with placements as (from lm_placements())
select document_id, position, split_id, {{ splits }}[split_id + 1] as split, word_ids
from lm_placed('placements')
where in_split = 'all' or {{ splits }}[split_id + 1] = in_split;
