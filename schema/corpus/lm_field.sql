-- A metadata field of a document, as text. `source` is the document's source unless it has such a field.
create or replace macro lm_field(metadata, source, field) as
coalesce(
    metadata ->> ('/' || replace(replace(field, '~', '~0'), '/', '~1')),
    case when field = 'source' then source end
);
