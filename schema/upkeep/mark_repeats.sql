-- Marks the documents that do not count. They stay stored, so that one comes back when the document
-- that stood in its place goes.

-- Of the records that share an id, the latest counts.
create temp table versions as
select document_id, latest_id, held_out_split
from lm_documents
join (
    select
        record_id,
        max(document_id) as latest_id,
        max(nullif(coalesce(lm_sources.named_split, lm_documents.named_split), 0)) as held_out_split
    from lm_documents
    join lm_sources using (source_id)
    where hash(record_id) in (
        select hash(record_id) from lm_documents where record_id is not null group by all having count(*) > 1
    )
    group by record_id
) using (record_id);

-- A correction of a held-out record is held out too.
update lm_documents
set named_split = held_out_split
from versions
where lm_documents.document_id = versions.document_id
    and versions.document_id = latest_id and held_out_split is not null;

create temp table outdated as select document_id from versions where document_id < latest_id;

-- Of the documents with the same tokens, --dedupe keeps a held-out one, and then one that was not
-- deduplicated.
create temp table uncounted as
from outdated
union all
select document_id
from (
    select *, coalesce(lm_sources.named_split, lm_documents.named_split) as named_for
    from lm_documents
    join lm_sources using (source_id)
    anti join outdated using (document_id)
    where tokens > 0 and exists (from lm_sources where dedupe)
)
qualify dedupe and 1 < row_number() over (
    partition by token_hash, sentences, tokens
    order by nullif(named_for, 0) desc nulls last, dedupe, named_for nulls last, document_id
);

update lm_documents set repeated = not repeated where repeated != (document_id in (from uncounted));
