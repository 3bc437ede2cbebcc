/* declare
needs_tuning = true

[parameters.weights]
help = "one for each order, unigrams first. [default: fitted on dev]"
is_list = true
bounds = """len(weights) = model_order and list_min(weights) >= 0 and list_sum(weights) <= 1 + 1e-9
    and coalesce(list_sum(weights[2:]), 0) < 1"""
must_be = """one share for each order, unigrams first, that sum to at most 1 and leave something \
    for the unigrams or the uniform distribution"""
*/

-- Linear interpolation (Jelinek and Mercer), in its recursive form.
--
--     P(w | h) = share c(h w) / c(h .) + (1 - share) P(w | h')
create or replace macro lm_jelinek_mercer(count, total, share, lower) as
case when total = 0 then lower else share * count / total + (1 - share) * lower end;

-- weights[n] is order n's part of the whole, and the uniform distribution has the rest.
-- So an order's `share` is its part of what the higher orders leave.
create or replace macro lm_jelinek_mercer_estimates(weights) as table
select
    length,
    adjusted,
    least(1, weights[length] / (1 - coalesce(list_sum(weights[length + 1:]), 0))) as share,
    false as fallback
from lm_count_classes;
