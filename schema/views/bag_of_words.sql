-- One row per document and word in it.
-- count: Occurrences in the document
-- tf_idf: The weight that scikit-learn's TfidfTransformer gives by default
-- presence: Always 1, for vectors that only say whether a word occurs
create or replace view bag_of_words as
select document_id, word, count, tf_idf, 1 as presence
from lm_document_vectors('all')
join lm_words using (word_id);
