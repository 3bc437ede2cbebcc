-- One row per ingest that changed the store.
-- ingestion_id: The ingest's number, from 1
-- added: Sources that were new
-- replaced: Sources that took the place of an earlier version, or changed split
-- removed: Sources that were taken out
-- rejected: Sources that could not be read
create or replace view ingestions as
select ingestion_id, started_at, seconds, added, replaced, removed, rejected
from lm_ingestions
order by ingestion_id;
