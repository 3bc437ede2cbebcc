-- One cell's part in Dunning's log-likelihood statistic: 2 O ln(O / E), and 0 where nothing was observed.
create or replace macro lm_log_ratio_term(observed, expected) as
if(observed > 0, 2 * observed * ln(if(observed > 0, observed / expected, 1)), 0);
