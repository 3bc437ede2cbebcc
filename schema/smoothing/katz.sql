-- Katz's formula, given what the n-gram's count and all the context's counts lose.
create or replace macro lm_katz_discounted(count, total, lost, all_lost, length, lower, lower_mass) as
(count - lost) / total
    + all_lost / total * case when length = 1 then lower when count = 0 then lower / (1 - lower_mass) else 0 end;

-- Katz back-off. A count c of up to 5 loses lost_c, by Good-Turing, and what a context's counts lose
-- goes to the words that were not seen after it:
--
--     P(w | h) = (c(h w) - lost) / c(h .)    if c(h w) > 0
--              = alpha(h) P(w | h')          otherwise
--     alpha(h) = (all that is lost / c(h .)) / (1 - lower_mass)
--
-- lower_mass is the sum of P(v | h') over the words v seen after h. What the unigrams lose is spread
-- over the whole vocabulary. An n-gram that is pruned loses its whole count.
create or replace macro lm_katz(
    count, total, pruned, followers, followers_1, followers_2, followers_3, followers_4, followers_5,
    lost_1, lost_2, lost_3, lost_4, lost_5, d, length, vocabulary_size, lower, lower_mass
) as
case
    when total = 0 then lower
    -- Every word follows h, so none is left to take what is lost.
    when length > 1 and followers = vocabulary_size and count > 0 then count / total
    when length > 1 and followers = vocabulary_size then lower
    -- Good-Turing would take nothing, so each count loses d, as in absolute discounting.
    when lost_1 * followers_1 + lost_2 * followers_2 + lost_3 * followers_3 + lost_4 * followers_4
        + lost_5 * followers_5 + pruned = 0
        then lm_katz_discounted(count, total, least(count, d), d * followers, length, lower, lower_mass)
    else lm_katz_discounted(
        count,
        total + pruned,
        case count when 1 then lost_1 when 2 then lost_2 when 3 then lost_3 when 4 then lost_4
            when 5 then lost_5 else 0 end,
        lost_1 * followers_1 + lost_2 * followers_2 + lost_3 * followers_3 + lost_4 * followers_4
            + lost_5 * followers_5 + pruned,
        length, lower, lower_mass
    )
end;

-- A count c keeps the share (c* / c - A) / (1 - A), with c* = (c + 1) n(c+1) / n(c) and A = 6 n6 / n1.
-- An order with a share outside (0, 1] does without Good-Turing.
create or replace macro lm_katz_estimates() as table
with good_turing as (
    select
        length,
        adjusted,
        6 * n6 / n1 as a,
        (2 * n2 / (1 * n1) - a) / (1 - a) as share_1,
        (3 * n3 / (2 * n2) - a) / (1 - a) as share_2,
        (4 * n4 / (3 * n3) - a) / (1 - a) as share_3,
        (5 * n5 / (4 * n4) - a) / (1 - a) as share_4,
        (6 * n6 / (5 * n5) - a) / (1 - a) as share_5,
        least(n1, n2, n3, n4, n5) > 0 and a != 1
            and least(share_1, share_2, share_3, share_4, share_5) > 0
            and greatest(share_1, share_2, share_3, share_4, share_5) <= 1 as usable
    from lm_count_classes
)
select
    length,
    adjusted,
    case when usable then 1 * (1 - share_1) else 0 end as lost_1,
    case when usable then 2 * (1 - share_2) else 0 end as lost_2,
    case when usable then 3 * (1 - share_3) else 0 end as lost_3,
    case when usable then 4 * (1 - share_4) else 0 end as lost_4,
    case when usable then 5 * (1 - share_5) else 0 end as lost_5,
    d,
    not usable as fallback
from good_turing
join lm_absolute_estimates(null) using (length, adjusted);
