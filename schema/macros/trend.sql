-- One row per phrase and value of a metadata field: the phrase's count over the tokens of the
-- documents with that value. The moving average takes in `smooth` values on each side.
-- Dates come in their order, and `per` groups them by 'day', 'month' or 'year'. `date_format` is
-- for dates that can be read in two ways. With `wildcards`, * stands for a word or a part of one.
create or replace macro trend(
    phrases, field, ignore_case := true, smooth := 0, split := 'all',
    per := null, date_format := null, wildcards := false
) as table
with labels as materialized (
    -- Only dates and month names need a place: numbers, years and text sort as they are.
    select document_id, value, case
        when coalesce(per, date_format) is not null or scale = 'month' or bool_or(unit != 'year') over ()
        then place
    end as place
    from lm_labels(field, per, date_format)
)
select phrase, value, count, tokens, relative_frequency, moving_average
from lm_trend(phrases, 'labels', ignore_case, smooth, split, wildcards);
