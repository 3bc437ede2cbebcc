/* declare
adjusted_counts = true

[parameters.discount]
help = "one fixed discount, in place of the estimated ones."
bounds = "discount > 0 and discount <= 1"
must_be = "a number above 0 and at most 1"
*/

-- Interpolated modified Kneser-Ney (Chen and Goodman 1998), for a word w after a context h:
--
--     P(w | h) = (c(h w) - D(c(h w))) / c(h .)  +  gamma(h) P(w | h')
--     gamma(h) = (D1 N1(h .) + D2 N2(h .) + D3 N3+(h .)) / c(h .)
--
--     count                       c(h w)
--     total                       c(h .), the sum of c(h v) over all words v
--     followers_1, _2, _3_plus    N1(h .), N2(h .), N3+(h .): the words v with c(h v) = 1, 2, 3 or more
--     d1, d2, d3                  D(1), D(2), D(3 or more), estimated below. D(0) is 0
--     lower                       P(w | h'), where h' is h less its first word: this same formula, one
--                                 order down. Below the unigrams it is 1 / the size of the vocabulary,
--                                 which has the words of train, </s> and <unk>, and not <s>
--
-- At the model's top order, c counts occurrences. At every order below, the first five arguments are the
-- adjusted_* columns of ../model/evidence.sql, as `adjusted_counts` above asks: c is then the number of
-- different words seen before the n-gram, or its occurrences if it starts with <s>. ../model/lm_models.sql
-- calls this once for each order, with that order's discounts and the result of the order below.
create or replace macro lm_kneser_ney(
    count, total, followers_1, followers_2, followers_3_plus, d1, d2, d3, lower
) as
case
    when total = 0 then lower  -- h was never seen
    else (count - case count when 0 then 0 when 1 then d1 when 2 then d2 else d3 end) / total
        + (d1 * followers_1 + d2 * followers_2 + d3 * followers_3_plus) / total * lower
end;

-- The discounts of each order, from n1 to n4: how many of its n-grams have c = 1 to 4.
--
--     Y = n1 / (n1 + 2 n2)    D1 = 1 - 2 Y n2 / n1    D2 = 2 - 3 Y n3 / n2    D3 = 3 - 4 Y n4 / n3
--
-- The table lm_count_classes has those numbers for each n-gram `length`, without the unigram <s>: once for
-- occurrences, which the top order uses, and once for `adjusted` counts, which the others use. If n1, n2 or
-- n3 is 0, or any discount is not positive, all three take KenLM's `fallback` of 0.5, 1 and 1.5.
-- `discount` is NULL unless the user fixes one. In DuckDB, / divides in floating point, even by 0.
create or replace macro lm_kneser_ney_estimates(discount) as table
with estimated as (
    select
        length,
        adjusted,
        n1 / (n1 + 2 * n2) as y,
        1 - 2 * y * n2 / n1 as estimated_d1,
        2 - 3 * y * n3 / n2 as estimated_d2,
        3 - 4 * y * n4 / n3 as estimated_d3,
        least(n1, n2, n3) > 0 and least(estimated_d1, estimated_d2, estimated_d3) > 0 as usable
    from lm_count_classes
)
select
    length,
    adjusted,
    coalesce(discount, case when usable then estimated_d1 else 0.5 end) as d1,
    coalesce(discount, case when usable then estimated_d2 else 1.0 end) as d2,
    coalesce(discount, case when usable then estimated_d3 else 1.5 end) as d3,
    discount is null and not usable as fallback
from estimated;
