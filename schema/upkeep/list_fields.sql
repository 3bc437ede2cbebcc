-- Fills lm_field_names afresh from the documents, with the names in the order of their first use.
delete from lm_field_names;

insert into lm_field_names
select name
from (select document_id, unnest(json_keys(metadata)) as name from lm_documents)
group by name
order by min(document_id), name;
