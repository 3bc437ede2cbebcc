-- One row per run of three words or markers. Empty in a store of order 1 or 2.
{% import "fragments.sql" as shared with context %}
create or replace view trigrams as
{{ shared.fixed_order(3) }};
