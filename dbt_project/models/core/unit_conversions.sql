with units as (
    select * from {{ source('reference', 'measure_units') }}
),

-- UK Biobank's MEA codes name a unit in a table that is not published.
recorded as (
    select distinct
        codes.code_id,
        codes.measure,
        counts.unit,
        regexp_replace(lower(counts.unit), '^(mea\d+|unknown|unk)$|[^a-z0-9%]', '', 'g') as plain
    from {{ ref('record_counts') }} as counts
    inner join {{ ref('codes') }} as codes on counts.code_id = codes.code_id
    where codes.measure is not null
),

possible as (
    select
        recorded.code_id,
        recorded.unit,
        units.*
    from recorded
    inner join units on recorded.measure = units.measure
    where coalesce(recorded.plain, '') = '' or regexp_full_match(recorded.plain, units.unit_pattern)
)

-- With no unit stated, a value is used only where just one unit makes it plausible.
select
    code_id,
    measure,
    unit,
    greatest(lowest, lag(highest) over by_range + 1e-9) as lowest,
    least(highest, lead(lowest) over by_range - 1e-9) as highest,
    scale,
    shift,
    standard_unit
from possible
window by_range as (partition by code_id, unit order by possible.lowest)
order by all
