/* declare
top_order_only = true
gives_zeros = true
*/

-- Relative frequency: P(w | h) = c(h w) / c(h .), and 0 after a context that was never seen.
create or replace macro lm_mle(count, total) as
case when total = 0 then 0 else count / total end;
