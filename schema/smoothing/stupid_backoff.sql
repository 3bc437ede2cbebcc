/* declare
scores_only = true

[parameters.alpha]
help = "the back-off factor."
default = 0.4
bounds = "alpha > 0 and alpha <= 1"
must_be = "a number above 0 and at most 1"
*/

-- Stupid back-off (Brants et al.): S(w | h) = c(h w) / c(h .) if c(h w) > 0, else alpha S(w | h').
-- A word never seen counts as alpha of an occurrence, so that sentences with one can still be ranked.
create or replace macro lm_stupid_backoff(count, total, alpha, length, lower) as
case when count > 0 then count / total when length = 1 then alpha / total else alpha * lower end;
