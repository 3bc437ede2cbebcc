-- The documents that `gained` a place in the counts, and those that `lost` one. A document does both
-- if its splits have changed, or which of its sentences are withheld.
create temp table withheld_anew as
select distinct document_id
from (select document_id, position, true as now from lm_withheld)
full join (select document_id, position, true as before from withheld_before)
    using (document_id, position)
where now is null or before is null;

create temp table settled as
select document_id
from placed_before
join placed_now using (document_id)
anti join withheld_anew using (document_id)
where placed_before.splits = placed_now.splits;

create temp view gained as from placed_now anti join settled using (document_id);
create temp view lost as from placed_before anti join settled using (document_id);
