{% import "fragments.sql" as shared with context %}
-- True for a flat list or a NULL, and otherwise an error.
create or replace macro lm_are_tokens(tokens) as
case
    when typeof(tokens) like '%][%' then error('tokens must be a list of words, not of lists: use flatten()')
    when tokens is not null and try_cast(tokens as varchar[]) is null
        then error('tokens must be a list of words: make one with tokenize() or string_split()')
    else true
end;

-- A list of tokens without NULLs and empty strings, and with <s> for either marker.
create or replace macro lm_tidied(tokens) as
[case when token = '</s>' then '<s>' else token end for token in tokens::varchar[] if token != ''];

-- Such a list with <s> only between two sentences.
create or replace macro lm_without_empty_sentences(tokens) as
case when list_contains(tokens, '<s>') then
    list_filter(
        tokens[:len(tokens) - list_position([token = '<s>' for token in list_reverse(tokens)], false) + 1],
        lambda token, place: token != '<s>' or place > 1 and tokens[place - 1] != '<s>'
    )
else tokens end;

-- One row per row of the named table or view, which has a list column `tokens`, in the same order: its own
-- columns, then its scores as a sentence. Markers in a list part it into sentences. An empty list has no
-- perplexity, and a NULL has no scores. An own column with a score's name gets the prefix record_.
create or replace macro score_table(name, {{ shared.model_options() }}) as table
with lm_numbered as materialized (select row_number() over () as lm_row, * from query_table(name)),
lm_lists as (
    select lm_row as id, lm_without_empty_sentences(tidied) as items
    from (select lm_row, lm_tidied(tokens) as tidied from lm_numbered where lm_are_tokens(tokens))
    where len(items) > 0
),
predictions as materialized (from lm_token_predictions('lm_lists', n)),
scored as (from lm_scored_text('predictions', smoothing, n, {{ shared.given() }}))
select
    own.* exclude (lm_row) rename (
        token_count as record_token_count,
        oov as record_oov,
        log2_likelihood as record_log2_likelihood,
        perplexity as record_perplexity
    ),
    case when own.tokens is not null then coalesce(scores.token_count, 0) end as token_count,
    case when own.tokens is not null then coalesce(scores.oov, 0) end as oov,
    case when own.tokens is not null then coalesce(scores.log2_likelihood, 0) end as log2_likelihood,
    case
        {% for method in methods if method.scores_only %}
        when smoothing = '{{ method.name }}' then null
        {% endfor %}
        when true then scores.perplexity
    end as perplexity
from lm_numbered as own
left join lm_scores('scored') as scores on scores.id = own.lm_row
order by own.lm_row;
