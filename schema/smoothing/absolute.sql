/* declare
[parameters.discount]
help = "one fixed discount, in place of the estimated ones."
bounds = "discount > 0 and discount <= 1"
must_be = "a number above 0 and at most 1"
*/

-- Interpolated absolute discounting: every count gives the same amount D to the order below.
--
--     P(w | h) = (max(c(h w) - D, 0) + D N1+(h .) P(w | h')) / c(h .)
create or replace macro lm_absolute(count, total, followers, d, lower) as
case when total = 0 then lower else (greatest(count - d, 0) + d * followers * lower) / total end;

-- Ney's estimate, D = n1 / (n1 + 2 n2), from the numbers of n-grams seen once and twice.
create or replace macro lm_absolute_estimates(discount) as table
select
    length,
    adjusted,
    discount is null and least(n1, n2) = 0 as fallback,
    coalesce(discount, case when least(n1, n2) = 0 then 0.75 else n1 / (n1 + 2 * n2) end) as d
from lm_count_classes;
