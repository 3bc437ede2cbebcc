-- One row per place at which one of the phrases starts. A phrase is a list of tokens. With
-- `wildcards`, a * in a token stands for any text, and \* for a star.
create or replace macro lm_occurrences(phrases, ignore_case, in_split, wildcards := false) as table
with slots as materialized (
    select
        phrase_id, len(phrase) as length, slot,
        case when ignore_case then lm_folded(token) else token end as spelling,
        wildcards and contains(token, '*') as is_pattern,
        count(*) over (partition by phrase_id) as needed
    from unnest(phrases::varchar[][]) with ordinality as listed(phrase, phrase_id),
        unnest(phrase) with ordinality as parts(token, slot)
    -- Any word fills the slot of a lone *, so it needs no search unless the phrase has no other.
    where not (wildcards and token = '*') or (slot = 1 and list_distinct(phrase) = ['*'])
),
words as not materialized (
    select word_id, case when ignore_case then lm_folded(word) else word end as spelling from lm_words
),
fitting as (
    select phrase_id, length, slot, needed, word_id
    from words join (from slots where not is_pattern) using (spelling)
    union all
    select phrase_id, length, slot, needed, word_id
    from words join (select *, lm_like(spelling) as pattern from slots where is_pattern)
        on words.spelling like pattern escape '\'
),
-- Through one list, so that the planner takes them for few, and does not index the tokens instead.
wanted as materialized (select unnest(list(fitting), max_depth := 2) from fitting),
filled as not materialized (
    select phrase_id, length, needed, document_id, position, (place - slot + 1)::integer as start
    from lm_tokens(in_split)
    join wanted using (word_id)
    where start >= 1 and start + length - 1 <= sentence_length
)
select phrase_id, length, document_id, position, start
from filled
group by phrase_id, length, needed, document_id, position, start
having count(*) = needed;
