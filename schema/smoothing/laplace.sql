/* declare
top_order_only = true

[parameters.k]
help = "what to add to each count."
default = 1
bounds = "k > 0"
must_be = "a number above 0"
*/

-- Add k to every count: P(w | h) = (c(h w) + k) / (c(h .) + k V).
create or replace macro lm_laplace(count, total, k, vocabulary_size) as
(count + k) / (total + k * vocabulary_size);
