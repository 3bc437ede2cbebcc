-- One cell's part in Dunning's log-likelihood statistic: 2 O ln(O / E), and 0 where nothing was observed.
create or replace macro lm_log_ratio_term(observed, expected) as
case
    when observed > 0 then 2 * observed * ln(case when observed > 0 then observed / expected else 1 end)
    else 0
end;
