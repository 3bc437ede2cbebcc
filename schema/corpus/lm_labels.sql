-- One row per document that has a metadata field: its value, or with `per` the day, month or year
-- that the value falls in. `scale` is what most of the field's values are: date, number, month (a
-- name with no year) or category; it is ambiguous for dates that can be read in two ways.
-- `place` orders the values, in seconds for dates, and is null for a value that is not on the scale.
-- `unit` is the most that the dates tell: day, month or year.
create or replace macro lm_labels(field, per, date_format) as table
with written as materialized (
    select document_id, lm_field(metadata, source, field) as value
    from lm_present_documents()
    where case when lm_known_field(field) then value is not null end
),
different as (select distinct value from written),
readings as materialized (from lm_readings('different', date_format)),
votes as (
    select
        count(*) filter (lower(trim(value)) not in ('', 'nan', 'inf', '-inf', 'infinity', 'null', 'n/a')) / 2
            as half,
        count(number) as numbers,
        count(month_of_year) as months,
        count(coalesce(as_day, day_first, month_first, as_month)) as dates,
        count(as_year) as years,
        count(*) filter (has_short_year) as short_years,
        count(*) filter (day_first is not null and month_first is null) > 0 as is_day_first,
        count(*) filter (month_first is not null and day_first is null) > 0 as is_month_first,
        count(*) filter (day_first is distinct from month_first) > 0 as order_matters
    from readings
),
verdict as (
    select
        is_day_first,
        case
            when date_format is not null then 'date'
            -- Years among other numbers, such as 800 and 1200, are numbers.
            when dates + short_years > half or (dates + years > half and numbers = years) then case
                when short_years > 0 or (order_matters and is_day_first = is_month_first) then 'ambiguous'
                else 'date'
            end
            when numbers > half then 'number'
            when months > half then 'month'
            else 'category'
        end as scale
    from votes
),
dated as (
    select
        value, scale, number, month_of_year,
        case
            when date_format is not null then as_formatted
            when scale = 'date' then coalesce(
                as_day, case when is_day_first then day_first else month_first end, as_month, as_year
            )
        end as moment,
        case
            when moment is null then null
            when date_format is not null then case
                when regexp_matches(date_format, '%-?[djcx]') then 'day'
                when regexp_matches(date_format, '%-?[mbB]') then 'month'
                else 'year'
            end
            when coalesce(as_day, day_first, month_first) is not null then 'day'
            when as_month is not null then 'month'
            else 'year'
        end as unit
    from readings, verdict
),
labelled as (
    select
        value as written_value,
        case
            when per is null then value
            when per not in ('day', 'month', 'year') then error('per must be day, month or year')
            when scale = 'ambiguous' then error('the dates can be read in two ways: give date_format')
            when scale != 'date' then error('per needs a field of dates: give date_format if these are dates')
            when moment is null then value
            when per = 'year' then strftime(moment, '%Y')
            -- A year has no month: putting it in January would invent one.
            when unit = 'year' or (per = 'day' and unit = 'month') then value
            when per = 'month' then strftime(moment, '%Y-%m')
            else strftime(moment, '%Y-%m-%d')
        end as label,
        case
            when scale = 'number' then number
            when scale = 'month' then month_of_year
            when per is null then epoch(moment)
            when per = 'year' then epoch(date_trunc('year', moment))
            when unit = 'year' or (per = 'day' and unit = 'month') then null
            when per = 'month' then epoch(date_trunc('month', moment))
            else epoch(date_trunc('day', moment))
        end as place,
        scale,
        unit
    from dated
)
select document_id, label as value, place, scale, unit
from written
join labelled on written.value = written_value;
