-- Interpolated Witten-Bell: each different word seen after h is one count for the order below.
--
--     P(w | h) = (c(h w) + N1+(h .) P(w | h')) / (c(h .) + N1+(h .))
create or replace macro lm_witten_bell(count, total, followers, lower) as
case when total = 0 then lower else (count + followers * lower) / (total + followers) end;
