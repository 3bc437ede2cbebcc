-- One row per stored version of a file, or per text that has no path.
-- content_hash: SHA-256 of its bytes
-- named_split: The split that it was named for, if any
-- superseded: True for an earlier version that --append kept
create or replace view sources as
select name as source, content_hash, {{ splits }}[named_split + 1] as named_split, superseded
from lm_sources
where retired_in is null
order by source_id;
