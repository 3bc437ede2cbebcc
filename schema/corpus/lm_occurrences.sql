-- One row per place at which one of the phrases starts. A phrase is a list of tokens.
create or replace macro lm_occurrences(phrases, ignore_case, in_split) as table
with wanted as materialized (
    select phrase_id, len(phrase) as length, place_in_phrase, word_id
    from unnest(phrases::varchar[][]) with ordinality as listed(phrase, phrase_id),
        unnest(phrase) with ordinality as parts(token, place_in_phrase)
    join lm_words
        on case when ignore_case then lower(word) else word end
        = case when ignore_case then lower(token) else token end
)
select phrase_id, length, document_id, position, place - place_in_phrase + 1 as start
from lm_tokens(in_split)
join wanted using (word_id)
group by all
having count(*) = length;
