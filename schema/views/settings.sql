-- One row per setting that was fixed when the store was created.
-- name: The setting's name
-- value: Its value, as text
create or replace view settings as
select name, value from lm_settings where not starts_with(name, 'lm_');
