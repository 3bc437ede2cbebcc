-- One row per document and word id, with its count and its TF-IDF weight, as scikit-learn's defaults
-- give it: count * (ln((1 + documents) / (1 + documents with the word)) + 1), scaled to unit length.
create or replace macro lm_document_vectors(in_split) as table
with counts as materialized (from lm_document_counts(in_split)),
collection as (
    select case
        when in_split = 'all' then (select count(*) from lm_documents where not repeated)
        else (select count(distinct document_id) from counts)
    end as documents
),
rarities as (
    select word_id, ln((1 + any_value(documents)) / (1 + count(*))) + 1 as idf
    from counts, collection
    group by word_id
),
weights as not materialized (
    select document_id, word_id, count, count * idf as weight from counts join rarities using (word_id)
),
lengths as (select document_id, sqrt(sum(weight * weight)) as length from weights group by document_id)
select document_id, word_id, count, weight / length as tf_idf
from weights
left join lengths using (document_id);
