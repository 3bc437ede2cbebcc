-- One row per document that counts. splits[h + 1] is where its sentences go if they hash to split h:
-- to their source's named split if it has one, and to train if named files hold split h.
create or replace macro lm_placements() as table
with named as (select list(distinct named_split) as held from lm_sources)
select
    document_id,
    [
        {% for split in range(3) %}
        coalesce(named_split, case when list_contains(held, {{ split }}) then 0 else {{ split }} end),
        {% endfor %}
    ]::utinyint[] as splits
from lm_documents
join lm_sources using (source_id)
cross join named
where not repeated;
