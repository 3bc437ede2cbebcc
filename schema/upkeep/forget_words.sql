-- Blanks the words that no text has any more. Their ids are not used again. Ids 0 to 2 are the markers.
update lm_words
set word = null
where word is not null and word_id > 2
    and word_id not in (select w1 from lm_counts_1)
    and word_id not in (select unnest(word_ids) from lm_kept_sentences)
    and word_id not in (
        select unnest(word_ids)
        from lm_sentences semi join (from lm_documents where repeated) using (document_id)
    );

delete from lm_new_words where word_id in (select word_id from lm_words where word is null);
