-- A token of a pattern, for LIKE with the escape \. In the token, * is any text and \* is a star.
create or replace macro lm_like(token) as
array_to_string(
    [replace(regexp_replace(part, '[%_\\]', '\\\0', 'g'), '*', '%') for part in string_split(token, '\*')],
    '*'
);
