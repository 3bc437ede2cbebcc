-- One row per source that could not be read at its last try.
-- reason: What was wrong, and the remedy
create or replace view rejections as
select name as source, reason from lm_rejections order by source;
