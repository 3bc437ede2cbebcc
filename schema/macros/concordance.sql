-- One row per occurrence of a phrase, given as a list of tokens, with up to `width` tokens of its
-- sentence on each side. `matches` is their full number, however few `at_most` lets through.
-- With `wildcards`, * stands for a word or a part of one.
create or replace macro concordance(
    phrase, width := 5, ignore_case := false, split := 'all', at_most := null, wildcards := false
) as table
with found as materialized (from lm_occurrences([phrase], ignore_case, split, wildcards := wildcards))
from lm_contexts('found', width, at_most, 0);
