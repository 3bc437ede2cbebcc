-- One row per run, vocabulary, share of train and model: its results side by side, as for a paper.
-- Rows are ranked within a vocabulary only, since a smaller vocabulary lowers perplexity for nothing.
-- vocabulary: The vocabulary's cut-off, or full
-- train_share: The share of train that the model saw
-- vocabulary_size: Words that the model can predict, with </s> and <unk>
-- oov_rate: Share of the test tokens, or failing that of dev's, that are outside the vocabulary
-- n: The model's order
-- parameters: The method's parameters, as tuned on dev
-- chosen: True for the model with the lowest dev perplexity in its vocabulary
-- dev: Perplexity on dev
-- test: Perplexity on test
-- test_low: Lower end of its 95% bootstrap interval
-- test_high: Its upper end
-- difference: Test perplexity less that of the chosen model
-- difference_low: Lower end of the paired 95% bootstrap interval of the difference
-- difference_high: Its upper end
-- folds_mean: Mean perplexity over the cross-validation folds
-- folds_sd: Its sample standard deviation
-- seen_in_train: Share of the test sentences, or failing that of dev's, that also occur in train
create or replace view result_summary as
select
    run_id,
    vocabulary,
    train_share,
    arg_max(vocabulary_size, fold is null) as vocabulary_size,
    arg_max(oov / tokens, (fold is null, split)) as oov_rate,
    n,
    smoothing,
    any_value(parameters) as parameters,
    bool_or(chosen) as chosen,
    any_value(perplexity) filter (split = 'dev') as dev,
    any_value(perplexity) filter (split = 'test') as test,
    any_value(perplexity_low) as test_low,
    any_value(perplexity_high) as test_high,
    any_value(difference) as difference,
    any_value(difference_low) as difference_low,
    any_value(difference_high) as difference_high,
    avg(perplexity) filter (fold is not null) as folds_mean,
    case when isfinite(folds_mean)
        then stddev_samp(perplexity) filter (fold is not null and isfinite(perplexity))
    end as folds_sd,
    arg_max(seen_in_train, (fold is null, split)) as seen_in_train
from lm_results
group by run_id, vocabulary, train_share, n, smoothing
order by run_id, vocabulary, train_share desc, n, smoothing;
