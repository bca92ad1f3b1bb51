with practices as (
    select
        try_cast(pracid as integer) as pracid,
        max(lcd) as lcd,
        max(uts) as uts
    from {{ source('raw', 'practice') }}
    group by all
),

-- GOLD has no practice column: an id ends in its practice's five digits, or in older data three.
patients as (
    select
        patients.* exclude (pracid),
        coalesce(
            try_cast(patients.pracid as integer),
            practices.pracid,
            try_cast(right(patients.patid, 3) as integer)
        ) as pracid,
        try_cast(patients.yob as integer) as given_year
    from {{ source('raw', 'patient') }} as patients
    left join practices
        on
            try_cast(right(patients.patid, 5) as integer) = practices.pracid
            and practices.pracid >= 10000
)

select
    patients.*,
    -- GOLD may count years from 1800.
    patients.given_year + if(patients.given_year between 1 and 999, 1800, 0) as birth_year,
    greatest(patients.regstartdate, practices.uts) as observed_from,
    least(patients.regenddate, practices.lcd) as observed_to
from patients
left join practices on patients.pracid = practices.pracid
