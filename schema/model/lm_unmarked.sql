-- A list of tokens without any sentence markers that its writer put around it.
create or replace macro lm_unmarked(token_list) as
[token for token in token_list::varchar[] if token not in ('<s>', '</s>')];
