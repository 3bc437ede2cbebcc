-- One row per row of a relation with a text column `value`: the ways in which it can be read.
-- A date is the one that is written, whatever time zone follows it.
create or replace macro lm_readings(field_values, date_format) as table
with candidates as (
    select value, case when regexp_matches(
        lower(value), '^\s*(\d|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun)'
    ) then lower(value) end as spelling
    from query_table(field_values)
),
clocked as (
    select
        value,
        regexp_extract(spelling, '\d\d?:\d\d(:\d\d)?( ?[ap]m\b)?') as clock,
        regexp_replace(
            spelling,
            '(t| at )?\d\d?:\d\d(:\d\d([.,]\d+)?)?( ?[ap]m\b)?( [a-z]+/[a-z_/]+| ?[a-z]{1,4})?'
                || '( ?[+-]\d\d?(:?\d\d)?)?( ?[(\[][\w/]+[)\]])?|t\d\dz?$',
            ' '
        ) as calendar
    from candidates
),
-- 'Mon, 5th Sept. 2020' becomes '5 sep 2020'.
tidied as (
    select
        value,
        calendar,
        trim(regexp_replace(regexp_replace(regexp_replace(regexp_replace(
            calendar,
            '^\s*(mon|tue|wed|thu|fri|sat|sun)[a-z]*\b', ''),
            '(\d)(st|nd|rd|th)( of)?\b', '\1'),
            '\bsept\b', 'sep'),
            '[-/.,_\s年月日년월일]+', ' ', 'g'
        )) as parts,
        case when regexp_matches(parts, '\d{4}') then parts end as dated,
        to_seconds(coalesce(epoch(
            try_strptime(clock, ['%H:%M:%S', '%H:%M', '%I:%M:%S %p', '%I:%M:%S%p', '%I:%M %p', '%I:%M%p'])::time
        ), 0)) as time_of_day
    from clocked
)
select
    value,
    case when isfinite(try_cast(value as double)) then try_cast(value as double) end as number,
    try_strptime(
        regexp_replace(dated, '^([12]\d{3})(\d\d)(\d\d)(t\d{4,6}z?)?$', '\1 \2 \3'),
        ['%Y %m %d', '%d %b %Y', '%d %B %Y', '%b %d %Y', '%B %d %Y', '%Y %b %d', '%Y %B %d']
    ) + time_of_day as as_day,
    try_strptime(dated, '%d %m %Y') + time_of_day as day_first,
    try_strptime(dated, '%m %d %Y') + time_of_day as month_first,
    case when number is null
        then try_strptime(dated, ['%Y %m', '%m %Y', '%b %Y', '%B %Y', '%Y %b', '%Y %B'])
    end as as_month,
    case when regexp_full_match(value, '[12]\d{3}(\.0)?') then try_strptime(value[:4], '%Y') end as as_year,
    month(try_strptime(parts, ['%b', '%B'])) as month_of_year,
    regexp_full_match(
        trim(calendar), '\d\d?/\d\d?/\d\d|\d\d[-.]\d\d[-.]\d\d|\d\d?[- ][a-z]{3}[- ]\d\d'
    ) or try_strptime(parts, ['%b %y', '%B %y']) is not null and dated is null as has_short_year,
    -- A format with an offset gives UTC.
    make_timestamp(epoch_us(try_strptime(value, date_format))) as as_formatted
from tidied;
