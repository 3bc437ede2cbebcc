-- One row per other document that shares a word with this one, by the cosine of their TF-IDF vectors.
create or replace macro similar_documents(target_id, split := 'all') as table
with vectors as materialized (from lm_document_vectors(split)),
cosines as (
    select other.document_id, sum(other.tf_idf * target.tf_idf) as similarity
    from vectors as other
    join (from vectors where document_id = target_id) as target using (word_id)
    where other.document_id != target_id
    group by other.document_id
)
select document_id, source, similarity
from cosines
join lm_present_documents() using (document_id)
order by round(similarity, 12) desc, document_id;
