-- Takes out the documents that are in `replaced`, or whose source has left. One that a recorded run
-- used is kept apart, unless its source was erased. Their sentences follow in retire_sentences.sql.
create temp view leaving as
from lm_documents
where source_id not in (select source_id from lm_sources where retired_in is null)
    or document_id in (from replaced);

-- Runs overlap, so a document is used if it lies before the furthest end of the ranges that have begun.
create temp table used_by_runs as
select document_id
from (
    select document_id, source_id from leaving
    union all
    select document_id, source_id from lm_kept_documents
)
asof join (
    select first_id, max(last_id) over (order by first_id) as furthest_id from lm_run_documents
) on document_id >= first_id
where document_id <= furthest_id and source_id in (select source_id from lm_sources);

delete from lm_kept_documents where document_id not in (from used_by_runs);
insert into lm_kept_documents by name from leaving semi join used_by_runs using (document_id);
delete from lm_documents where document_id in (select document_id from leaving);

-- The last version of a source stays listed, since its text may linger in free blocks until `remove`.
delete from lm_sources
where retired_in is not null
    and source_id not in (select source_id from lm_kept_documents)
    and source_id not in (select max(source_id) from lm_sources group by absolute_path);
delete from lm_bad_records
where source_id not in (select source_id from lm_sources where retired_in is null);
