-- One row per document that counts. splits[h + 1] is where its sentences go if they hash to split h:
-- to its named split if it has one, and to train if named files hold split h.
create or replace macro lm_placements() as table
with present as (select source_id, named_split from lm_sources where retired_in is null),
named as (select list(distinct named_split) as held from present)
select
    document_id,
    coalesce(present.named_split, lm_documents.named_split) as named_for,
    [
        coalesce(named_for, 0),
        coalesce(named_for, case when list_contains(held, 1) then 0 else 1 end),
        coalesce(named_for, case when list_contains(held, 2) then 0 else 2 end)
    ]::utinyint[] as splits
from lm_documents
join present using (source_id)
cross join named
where not repeated;
