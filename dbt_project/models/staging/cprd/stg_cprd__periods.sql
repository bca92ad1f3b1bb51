with admissions as (
    select
        patid,
        admidate as admission_date
    from {{ source('raw', 'hes_diagnosis_hosp') }}
    union all
    select
        patid,
        epistart as admission_date
    from {{ source('raw', 'hes_diagnosis_epi') }}
),

linked as (
    select patid from admissions
    union
    select patid from {{ source('raw', 'hes_patient') }}
),

last_admission as (
    select max(admission_date) as admission_date from admissions
)

select
    patid as person_id,
    'gp' as source,
    observed_from,
    observed_to
from {{ ref('stg_cprd__patients') }}
union all by name
select
    linked.patid as person_id,
    'hospital' as source,
    coalesce(ends.cprd_hospital, last_admission.admission_date) as observed_to
from linked
cross join last_admission
cross join {{ source('settings', 'censor_dates') }} as ends
