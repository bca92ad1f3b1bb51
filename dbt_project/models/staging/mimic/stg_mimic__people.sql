with races as (
    select
        subject_id,
        arg_max(race, (admittime, race)) as race
    from {{ source('raw', 'admissions') }}
    where race not in ('UNKNOWN', 'UNABLE TO OBTAIN', 'PATIENT DECLINED TO ANSWER')
    group by subject_id
),

patients as (
    select
        *,
        try_cast(anchor_year as integer) - try_cast(anchor_age as integer) as birth_year
    from {{ source('raw', 'patients') }}
)

{{ people_columns() }}
union all by name
select
    patients.file_id,
    patients.subject_id as person_id,
    patients.gender as sex,
    {{ birth_date('patients.birth_year') }} as birth_date,
    patients.dod as death_date,
    races.race as ethnicity,
    patients.unreadable_date
from patients
left join races on patients.subject_id = races.subject_id
