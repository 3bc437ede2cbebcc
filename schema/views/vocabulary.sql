-- One row per word, in code-point order.
-- dimension: The word's place in one-hot vectors and its column in the document-term matrix, from 0
create or replace view vocabulary as
from lm_vocabulary();
