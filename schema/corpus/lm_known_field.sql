-- One row per name of a metadata field. Every document has `source`.
create or replace macro lm_fields() as table
select unnest(json_keys(metadata)) as field_name from lm_documents where not repeated
union
select 'source';

-- True if some document has this metadata field, and otherwise an error.
create or replace macro lm_known_field(wanted_field) as (
    select case
        when list_contains(list(field_name), wanted_field) then true
        else error(concat(
            'no document has the field ''', wanted_field, ''': did you mean ''',
            arg_min(field_name, damerau_levenshtein(field_name, wanted_field)), '''? The fields are ',
            string_agg(field_name, ', ' order by field_name)
        ))
    end
    from lm_fields()
);
