-- One row per score of an experiment run. Compare perplexities only within one vocabulary.
-- fold: The cross-validation fold that was held out, from 1; otherwise NULL
-- train_share: The share of train that the model saw; below 1 on a learning curve
-- vocabulary: The vocabulary's cut-off, or full
-- vocabulary_size: Words that the model can predict, with </s> and <unk>
-- chosen: True for the model with the lowest dev perplexity in its vocabulary
-- split: dev or test; train for a fold, which is a part of it
-- n: The model's order
-- parameters: The method's parameters, as tuned on dev
-- perplexity_low: Lower end of the 95% bootstrap interval of a test perplexity
-- perplexity_high: Its upper end
-- difference: Test perplexity less that of the chosen model
-- difference_low: Lower end of the paired 95% bootstrap interval of the difference
-- difference_high: Its upper end
-- seen_in_train: Share of the scored sentences that also occur in the training text
-- oov_rate: oov / tokens
create or replace view results as
select *, oov / tokens as oov_rate from lm_results;
