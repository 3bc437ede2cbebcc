-- One row per bigram without markers, in all splits together.
-- pmi: Pointwise mutual information, in bits
-- log_likelihood: Dunning's G², with natural logs
-- t_score: (count - expected count) / sqrt(count)
-- dice: 2 count / (bigrams that start with w1 + bigrams that end with w2)
create or replace view collocations as
from collocations_in('all');
