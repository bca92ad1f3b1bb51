with episodes as (
    select
        eid,
        dsource,
        try_cast(ins_index as integer) as ins_index,
        coalesce(spell_index, 'episode ' || ins_index) as spell,
        coalesce(admidate, epistart, epiend, disdate) as start_date
    from {{ source('raw', 'hesin') }}
),

spells as (
    select
        eid,
        ins_index,
        min(start_date) over (partition by eid, dsource, spell) as admission_date
    from episodes
),

-- An episode that is listed twice must not double its diagnoses.
admissions as (
    select
        eid,
        ins_index,
        min(admission_date) as admission_date
    from spells
    group by eid, ins_index
)

select
    file,
    eid as person_id,
    event_dt as event_date,
    'gp' as source,
    if(read_2 is null, 'ctv3', 'read2') as vocabulary,
    coalesce(read_2, read_3) as code,
    '' as description,
    unreadable_date
from {{ source('raw', 'gp_clinical') }}

union all

-- No code column of gp_scripts is always filled.
select
    file,
    eid as person_id,
    issue_date as event_date,
    'prescription' as source,
    case
        when read_2 is not null then 'read2'
        when bnf_code is not null then 'bnf'
        when dmd_code is not null then 'dmd'
        else 'drug_name'
    end as vocabulary,
    coalesce(read_2, bnf_code, dmd_code, drug_name) as code,
    coalesce(drug_name, '') as description,
    unreadable_date
from {{ source('raw', 'gp_scripts') }}

union all

select
    diagnoses.file,
    diagnoses.eid as person_id,
    admissions.admission_date as event_date,
    'hospital' as source,
    if(diagnoses.diag_icd10 is null, 'icd9', 'icd10') as vocabulary,
    coalesce(diagnoses.diag_icd10, diagnoses.diag_icd9) as code,
    '' as description,
    diagnoses.unreadable_date
from {{ source('raw', 'hesin_diag') }} as diagnoses
left join admissions
    on
        diagnoses.eid = admissions.eid
        and try_cast(diagnoses.ins_index as integer) = admissions.ins_index
