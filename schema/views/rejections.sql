-- One row per source that could not be read at its last try, and per malformed record that
-- --max-bad-records skipped.
-- reason: What was wrong, and the remedy
create or replace view rejections as
select source, reason
from (
    select name as source, reason, 0 as line from lm_rejections
    union all
    select name, reason, line from lm_bad_records join lm_sources using (source_id)
)
order by source, line;
