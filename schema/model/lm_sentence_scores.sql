-- One row per sentence of a relation with `sentence_id` and `word_ids`, in order: its log likelihood.
-- The sentences are those of a split, and the model's rows are for that split.
create or replace macro lm_sentence_scores(sentences, model_rows, model_order) as table
select
    sentence_id,
    count(*) as predictions,
    sum(case when probability > 0 then log2(greatest(probability, 1e-300)) else '-inf'::double end)
        as log2_likelihood
from lm_sentence_probes(sentences, model_order) as probes
left join lm_predictions(model_rows, model_order) as predicted
    on {{ words(1, order) | each('probes.{0} is not distinct from predicted.{0}', ' and ') }}
group by sentence_id
order by sentence_id;
