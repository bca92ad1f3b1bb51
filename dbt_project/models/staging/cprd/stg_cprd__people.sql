with deaths as (
    {{ first_deaths(source('raw', 'death_patient'), 'patid', 'dod') }}
),

ethnicities as (
    select
        patid,
        min(gen_ethnicity) as ethnicity
    from {{ source('raw', 'hes_patient') }}
    group by patid
)

{{ people_columns() }}
union all by name
select
    patients.file_id,
    patients.patid as person_id,
    case patients.gender when '1' then 'male' when '2' then 'female' else patients.gender end
        as sex,
    {{ birth_date('patients.birth_year', 'patients.mob') }} as birth_date,
    coalesce(deaths.death_date, patients.cprd_ddate) as death_date,
    ethnicities.ethnicity,
    patients.regstartdate as entry_date,
    patients.pracid::varchar as practice,
    patients.unreadable_date,
    if(try_cast(patients.acceptable as boolean) is false, 'not acceptable', null) as set_aside_for
from {{ ref('stg_cprd__patients') }} as patients
left join deaths on patients.patid = deaths.patid
left join ethnicities on patients.patid = ethnicities.patid
