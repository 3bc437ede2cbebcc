-- Deletes the documents in `erased`, and ends the runs that used one: those go into `ended_runs`.
create temp table endings as
select run_id, array_to_string(list_sort(list(distinct name))[:20], ', ') as ended_by
from lm_run_documents
asof join (from erased where tokens > 0) on first_id <= document_id
where document_id <= last_id
group by run_id;

create temp view ended_runs as select run_id from endings order by run_id;

update lm_runs set ended_by = endings.ended_by from endings where lm_runs.run_id = endings.run_id;
delete from lm_run_documents where run_id in (from ended_runs);
delete from lm_run_withheld where run_id in (from ended_runs);
delete from lm_documents where document_id in (select document_id from erased);
delete from lm_kept_documents where document_id in (select document_id from erased);
