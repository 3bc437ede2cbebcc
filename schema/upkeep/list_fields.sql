-- Fills lm_fields afresh from the documents, with the names in the order of their first use.
delete from lm_fields;

insert into lm_fields
select name
from (select document_id, unnest(json_keys(metadata)) as name from lm_documents)
group by name
order by min(document_id), name;
