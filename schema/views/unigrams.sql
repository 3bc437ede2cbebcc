-- One row per word or marker.
{% import "fragments.sql" as shared with context %}
create or replace view unigrams as
{{ shared.fixed_order(1) }};
