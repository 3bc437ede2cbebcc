-- One row per token, with a vector that is 1 in the token's dimension; all 0 if the store lacks it.
create or replace macro one_hot(tokens) as table
select
    position,
    token,
    dimension,
    [(place is not distinct from dimension)::tinyint
        for place in range((select count(*) from lm_vocabulary()))] as vector
from unnest(tokens::varchar[]) with ordinality as given(token, position)
left join lm_vocabulary() on word = token
order by position;
