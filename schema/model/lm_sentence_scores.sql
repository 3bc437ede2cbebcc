-- One row per sentence of a relation with `sentence_id` and `word_ids`, in order: its log likelihood.
create or replace macro lm_sentence_scores(sentences, model_rows, model_order) as table
with probes as (from lm_sentence_probes(sentences, model_order))
select
    sentence_id,
    count(*) as predictions,
    sum(case when probability > 0 then log2(case when probability > 0 then probability else 1 end) else '-inf'::double end) as log2_likelihood
from lm_score('probes', model_rows)
group by sentence_id
order by sentence_id;
