-- The ids of a list of tokens, in order. A token that train lacks is <unk>.
create or replace macro lm_word_ids(token_list) as table
select coalesce(list(coalesce(word_id, {{ UNKNOWN }}) order by place), []) as word_ids
from unnest(token_list::varchar[]) with ordinality as given(token, place)
left join (
    from lm_words semi join lm_counts_1 on word_id = w1 and train_count > 0
) on word = token;
