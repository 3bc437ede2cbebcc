-- Of the records with one id in a source that was just read, all but the last go into `replaced`.
-- New documents have ids from `first_new`. `carried` has the stored ones that were met again,
-- unchanged, each with its source's new id and the id of the new document that was read next.
update lm_documents
set source_id = carried.source_id,
    ingestion_id = coalesce(lm_documents.ingestion_id, earlier.ingestion_id)
from carried, lm_sources as earlier
where lm_documents.document_id = carried.document_id and earlier.source_id = lm_documents.source_id;

insert into replaced
with just_read as (
    select document_id, source_id, record_id
    from lm_documents
    where record_id is not null
        and source_id in (select source_id from lm_documents where document_id >= getvariable('first_new'))
)
select document_id
from just_read
left join (select document_id, max(read_before) as read_before from carried group by all)
    using (document_id)
where hash(record_id) in (select hash(record_id) from just_read group by all having count(*) > 1)
qualify 1 < row_number() over (
    partition by source_id, record_id order by coalesce(read_before - 0.5, document_id) desc
);
