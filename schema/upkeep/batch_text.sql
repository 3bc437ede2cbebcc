-- The text that a draft adds to the published store, and the text that it removes.

-- A document that leaves as one with the same tokens arrives has only moved.
create temp table batch_documents as
with changed as (
    select true as is_added, document_id, name as source, token_hash
    from (from placed_now anti join placed_before using (document_id))
    join lm_documents using (document_id)
    join lm_sources using (source_id)
    union all
    select false, document_id, name, token_hash
    from (from placed_before anti join placed_now using (document_id))
    join published.lm_documents using (document_id)
    join published.lm_sources using (source_id)
),
numbered as (
    select *, row_number() over (partition by is_added, token_hash order by document_id) as occurrence
    from changed
)
select is_added, document_id, source
from numbered
qualify count(*) over (partition by token_hash, occurrence) = 1;

-- Nor is a sentence news that its source has both before and after, or that moved to another
-- source along with nearly all that one of the two lost or gained, as when files are merged.
-- A line that yesterday's news and today's merely share has not moved.
create temp table batch_sentences as
with changed as (
    select is_added, source, document_id, position, word_ids
    from lm_sentences
    join (from batch_documents where is_added) using (document_id)
    union all
    select is_added, source, document_id, position, word_ids
    from published.lm_sentences
    join (from batch_documents where not is_added) using (document_id)
),
numbered as (
    select
        *,
        hash(source, word_ids) as content,
        row_number() over (partition by is_added, content order by document_id, position) as occurrence
    from changed
),
unmatched as (
    select
        is_added, source, document_id, word_ids,
        hash(word_ids) as words,
        row_number() over (partition by is_added, words order by document_id, position) as turn
    from (from numbered qualify count(*) over (partition by content, occurrence) = 1)
),
paired as (select *, count(*) over (partition by words, turn) = 2 as is_paired from unmatched),
weighed as (
    select *, sum(is_paired::integer * len(word_ids)) over side / sum(len(word_ids)) over side as share
    from paired
    window side as (partition by is_added, source)
)
select is_added, source, document_id, word_ids
from weighed
qualify not (is_paired and max(share) over (partition by words, turn) >= 0.9);

-- The added words, each with the one after it in its sentence.
create temp view batch_pairs as
select unnest(word_ids) as w1, unnest(word_ids[2:]) as w2 from batch_sentences where is_added;

create temp table batch_words as select w1, count(*) as count from batch_pairs group by w1;

create temp view batch_new_words as
select w1 as word_id, word, count
from batch_words
anti join published.lm_counts_1 using (w1)
join lm_words on word_id = w1;
