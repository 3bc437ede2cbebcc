-- One row per pair of neighbouring words or markers. Empty in a store of order 1.
{% import "fragments.sql" as shared with context %}
create or replace view bigrams as
{{ shared.fixed_order(2) }};
