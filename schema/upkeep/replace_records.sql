-- Of the documents that share a record id, all but the last to be read go into `replaced`.
-- New documents have ids from `first_new`. `carried` has the stored ones that this ingest met again,
-- unchanged, each with its new source and the id of the new document that was read next.
update lm_documents
set source_id = carried.source_id,
    ingestion_id = coalesce(lm_documents.ingestion_id, earlier.ingestion_id)
from carried, lm_sources as earlier
where lm_documents.document_id = carried.document_id and earlier.source_id = lm_documents.source_id;

create temp table rivals as
with shared_ids as (
    select record_id
    from lm_documents
    semi join (from lm_documents where document_id >= getvariable('first_new')) using (record_id)
    group by record_id
    having count(*) > 1
)
select
    document_id,
    retired_in is null as is_present,
    1 = row_number() over (
        partition by record_id order by coalesce(read_before - 0.5, document_id) desc
    ) as is_last,
    max(nullif(coalesce(lm_sources.named_split, lm_documents.named_split), 0))
        over (partition by record_id) as held_out_split
from lm_documents
semi join shared_ids using (record_id)
join lm_sources using (source_id)
left join (select document_id, max(read_before) as read_before from carried group by all)
    using (document_id);

insert into replaced select document_id from rivals where is_present and not is_last;

-- A correction of a held-out record is held out too.
update lm_documents
set named_split = held_out_split
from rivals
where lm_documents.document_id = rivals.document_id and is_last and held_out_split is not null;
