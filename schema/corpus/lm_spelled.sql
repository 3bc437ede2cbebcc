-- A list of word ids as a list of words. Indexing one list streams, where a join would regroup.
create or replace macro lm_spelled(word_ids) as
list_select((select list(word order by word_id) from lm_words), [word_id + 1 for word_id in word_ids]);
