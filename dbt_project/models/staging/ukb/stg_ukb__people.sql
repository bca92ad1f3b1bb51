with deaths as (
    select
        eid,
        min(date_of_death) as death_date
    from {{ source('raw', 'death') }}
    group by eid
),

participants as (
    select
        eid,
        sex,
        entry_date,
        ethnicity,
        unreadable_date,
        file,
        try_cast(birth_year as integer) as birth_year,
        try_cast(birth_month as integer) as birth_month,
        try_cast(ethnicity as integer) as ethnicity_code
    from {{ source('raw', 'participant') }}
)

select
    participants.file,
    participants.eid as person_id,
    case try_cast(participants.sex as integer)
        when 0 then 'female'
        when 1 then 'male'
        else {{ clean_sex('participants.sex') }}
    end as sex,
    -- The day of birth is withheld, and at times the month: take the middle.
    case
        when participants.birth_year not between 1800 and 2200 then null
        when participants.birth_month between 1 and 12
            then make_date(participants.birth_year, participants.birth_month, 15)
        else make_date(participants.birth_year, 7, 1)
    end as birth_date,
    deaths.death_date,
    case
        when participants.ethnicity_code is null then participants.ethnicity
        when participants.ethnicity_code > 0
            then list_extract(
                ['White', 'Mixed', 'Asian', 'Black', 'Chinese', 'Other'],
                left(participants.ethnicity_code::varchar, 1)::integer
            )
    end as ethnicity,
    participants.entry_date,
    participants.unreadable_date
from participants
left join deaths on participants.eid = deaths.eid
