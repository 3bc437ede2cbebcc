{# The evidence: all that a smoothing method may know of a word w after a context h, in train.

       count               c(h w)
       total               c(h .), the sum of c(h v) over all words v
       followers           N1+(h .), the number of words v with c(h v) > 0
       followers_1 to _5   N1(h .) to N5(h .), the number with c(h v) = 1, and so on
       followers_3_plus    N3+(h .), the number with c(h v) >= 3
       pruned              the sum of the c(h v) that pruning drops

   Each column is there twice. Under these names, c counts occurrences. Under adjusted_count,
   adjusted_total and so on, c is Kneser-Ney's adjusted count, N1+(. h w): the number of different
   words seen before h w. No word comes before <s>, so an n-gram that starts with it keeps its
   occurrences. `order` is the length of the longest n-grams that were counted, and a model may use
   fewer. That length is never a lower order, and so has no adjusted columns.

   The store has a table of n-grams for each length n, lm_counts_n. Its columns are the words as ids
   (h is w1 to w(n-1), and w is wn), train_count (occurrences) and continuation_count (N1+(. h w)).
   Each sentence is counted with one <s> before it and one </s> after it.

   For example, in "<s> a b </s>" twice and "<s> a c </s>" once, take h = a and w = b. Then count is 2,
   total 3, followers 2, followers_1 1 (c) and followers_2 1 (b). Only <s> comes before "a b" and "a c",
   so adjusted_count is 1, adjusted_total 2 and adjusted_followers_1 2.

   To read the SQL for a model that is not pruned, take `cutoff` as 0. Then every n-gram is `kept`,
   kept_singles equals singles, and pruned and pruned_share are 0. In a pruned model, the sums above
   are over the kept h v alone, and lm_models.sql gives the pruned share to the order below.

   There are three steps, and the loop writes them out for each length n: an n-gram's two counts, the sums
   for a context, and the two side by side. words(1, 3) prints "w1, w2, w3", and query_table(x) reads the
   relation that x names. EVIDENCE is the list of columns at the top.
#}
{% for n in orders %}
{% set h = words(1, n - 1) %}
{% set kinds = ["", "adjusted_"] if n < order else [""] %}

-- The rows of a relation like lm_counts_{{ n }}, with each kind of count.
create or replace macro lm_counted_{{ n }}(ngrams) as table
select
    *,
    train_count as count,
    {% if n < order %}
    case when w1 = {{ START }} then train_count else continuation_count end as adjusted_count,
    {% endif %}
from query_table(ngrams);

-- One row per context h that was seen in train, with the sums over its followers.
-- `contexts` names a relation of the n-grams, one word shorter, that are wanted as h, and `ngrams`
-- names one like lm_counts_{{ n }} that has at least every h v.
-- A pruned model keeps only each h v that occurs more than `cutoff` times, and `pruned` is the sum of the
-- others' counts. In a whole model the cutoff is 0, and all are kept.
create or replace macro lm_contexts_{{ n }}(contexts, ngrams, cutoff) as table
{% if n == 1 %}
-- The one context is empty, and any word or </s> follows it. All are read, so `singles` below is 0.
-- The ids up to {{ END }} are <unk>, <s> and </s>, which are never pruned.
with seen as (select sum(train_count) as occurrences from lm_counts_1 where w1 != {{ START }}),
summed_ngrams as (
    select *, train_count > cutoff or w1 <= {{ END }} as kept
    from lm_counted_1('lm_counts_1')
    where train_count > 0 and w1 != {{ START }}
),
{% else %}
-- Each occurrence of h is followed by some word, unless h ends the sentence.
with seen as (
    select {{ h }}, train_count::double as occurrences
    from query_table(contexts)
    where train_count > 0 and w{{ n - 1 }} != {{ END }}
),
-- Most n-grams occur once. They are not read here, but found below by subtraction.
summed_ngrams as (
    select *, cutoff = 0 or train_count > cutoff as kept
    from lm_counted_{{ n }}(ngrams)
    where train_count > 1
),
{% endif %}
sums as (
    select
        {% for w in h %}{{ w }}, {% endfor %}

        sum(count::double) as occurrences,
        {% for kind in kinds %}
        sum(case when kept then {{ kind }}count else 0 end::double) as {{ kind }}total,
        sum(case when kept then 0 else {{ kind }}count end::double) as {{ kind }}pruned,
        count(case when kept then 1 end)::integer as {{ kind }}followers,
        {% for c in range(1, 6) %}
        count(case when kept and {{ kind }}count = {{ c }} then 1 end)::integer as {{ kind }}followers_{{ c }},
        {% endfor %}
        count(case when kept and {{ kind }}count >= 3 then 1 end)::integer as {{ kind }}followers_3_plus,
        {% endfor %}
    from summed_ngrams
    group by all
)
select
    {% for w in h %}seen.{{ w }}, {% endfor %}

    seen.occurrences as context_count,
    -- The occurrences of h that the sums miss: one for each h v that occurs once. Such an n-gram has
    -- one word before it or starts with <s>, so both its counts are 1.
    seen.occurrences - coalesce(sums.occurrences, 0) as singles,
    case when cutoff = 0 then singles else 0 end as kept_singles,
    {% for kind in kinds %}
    coalesce(sums.{{ kind }}total, 0) + kept_singles as {{ kind }}total,
    case when cutoff = 0 then 0 else coalesce(sums.{{ kind }}pruned, 0) + singles end as {{ kind }}pruned,
    coalesce(sums.{{ kind }}followers, 0) + kept_singles as {{ kind }}followers,
    coalesce(sums.{{ kind }}followers_1, 0) + kept_singles as {{ kind }}followers_1,
    -- These are NULL if every follower occurs once. The next macro makes them 0.
    {% for c in [2, 3, 4, 5, "3_plus"] %}
    sums.{{ kind }}followers_{{ c }},
    {% endfor %}
    {% endfor %}
from seen
left join sums on true {% for w in h %} and sums.{{ w }} = seen.{{ w }} {% endfor %};

-- One row per row of `ngrams`, with its evidence, from a relation of lm_contexts_{{ n }}.
-- The count is the n-gram's own. The rest is its context's, and all 0 if that was never seen.
create or replace macro lm_evidence_{{ n }}(ngrams, seen_contexts, cutoff) as table
select
    grams.* exclude ({% for kind in kinds %}{{ kind }}count, {% endfor %}),
    context_count,
    {% for kind in kinds %}
    {% for column in EVIDENCE %}
    coalesce({{ kind }}{{ column }}::double, 0) as {{ kind }}{{ column }},
    {% endfor %}
    -- The share of h's counts that pruning passes straight to the order below.
    case when cutoff = 0 then 0 when seen.{{ kind }}pruned > 0
        then seen.{{ kind }}pruned / (seen.{{ kind }}total + seen.{{ kind }}pruned) else 0
    end as {{ kind }}pruned_share,
    {% endfor %}
from lm_counted_{{ n }}(ngrams) as grams
left join query_table(seen_contexts) as seen
    on true {% for w in h %} and seen.{{ w }} = grams.{{ w }} {% endfor %};
{% endfor %}
