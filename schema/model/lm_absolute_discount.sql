-- Ney's estimate of one discount for all counts, from the n-grams seen once and twice.
create or replace macro lm_absolute_discount(n1, n2) as
case when least(n1, n2) > 0 then n1 / (n1 + 2 * n2) else 0.75 end;
