with admissions as (
    select
        hadm_id,
        min(admittime) as admission_date
    from {{ source('raw', 'admissions') }}
    group by hadm_id
)

{{ record_columns() }}
union all by name
select
    diagnoses.file_id,
    diagnoses.subject_id as person_id,
    admissions.admission_date as event_date,
    'hospital' as source,
    case try_cast(diagnoses.icd_version as integer) when 9 then 'icd9' when 10 then 'icd10cm' end
        as vocabulary,
    diagnoses.icd_code as code
from {{ source('raw', 'diagnoses_icd') }} as diagnoses
left join admissions on diagnoses.hadm_id = admissions.hadm_id

union all by name

select
    procedures.file_id,
    procedures.subject_id as person_id,
    coalesce(procedures.chartdate, admissions.admission_date) as event_date,
    'hospital' as source,
    'procedure' as kind,
    if(try_cast(procedures.icd_version as integer) = 9, 'icd9proc', 'icd10pcs') as vocabulary,
    procedures.icd_code as code,
    procedures.unreadable_date
from {{ source('raw', 'procedures_icd') }} as procedures
left join admissions on procedures.hadm_id = admissions.hadm_id

union all by name

select
    file_id,
    subject_id as person_id,
    starttime as event_date,
    'prescription' as source,
    'drug_name' as vocabulary,
    drug as code,
    drug as description,
    unreadable_date
from {{ source('raw', 'prescriptions') }}

union all by name

select
    file_id,
    subject_id as person_id,
    charttime as event_date,
    'lab' as source,
    'mimic_item' as vocabulary,
    itemid as code,
    valuenum as value,
    valueuom as unit,
    unreadable_date
from {{ source('raw', 'labevents') }}

union all by name

-- Blood pressure is written 120/80.
select
    file_id,
    subject_id as person_id,
    chartdate as event_date,
    'lab' as source,
    'mimic_omr' as vocabulary,
    result_name as code,
    result_name as description,
    try_cast(split_part(result_value, '/', 1) as double) as value,
    unreadable_date
from {{ source('raw', 'omr') }}
