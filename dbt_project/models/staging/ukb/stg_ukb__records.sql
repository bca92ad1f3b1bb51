-- Dates this early are placeholders, which must not hide an episode's other dates.
with dated_episodes as (
    select
        eid,
        ins_index,
        dsource,
        spell_index,
        if(admidate >= date '1910-01-01', admidate, null) as admidate,
        if(epistart >= date '1910-01-01', epistart, null) as epistart,
        if(epiend >= date '1910-01-01', epiend, null) as epiend,
        if(disdate >= date '1910-01-01', disdate, null) as disdate
    from {{ source('raw', 'hesin') }}
),

spells as (
    select
        eid,
        ins_index,
        coalesce(epistart, admidate, epiend, disdate) as episode_date,
        min(coalesce(admidate, epistart, epiend, disdate)) over (
            partition by eid, dsource, coalesce(spell_index, -1 - ins_index)
        ) as admission_date
    from dated_episodes
),

-- An episode that is listed twice must not double its codes.
episodes as (
    select
        eid,
        ins_index,
        min(episode_date) as episode_date,
        min(admission_date) as admission_date
    from spells
    group by eid, ins_index
),

deaths as (
    {{ first_deaths(source('raw', 'death'), 'eid', 'date_of_death') }}
),

hospital_and_death_codes as (
    select
        diagnoses.file_id,
        diagnoses.eid as person_id,
        episodes.admission_date as event_date,
        'hospital' as source,
        if(diagnoses.diag_icd10 is null, 'icd9', 'icd10') as vocabulary,
        coalesce(diagnoses.diag_icd10, diagnoses.diag_icd9) as code
    from {{ source('raw', 'hesin_diag') }} as diagnoses
    left join episodes on diagnoses.eid = episodes.eid and diagnoses.ins_index = episodes.ins_index

    union all by name

    select
        operations.file_id,
        operations.eid as person_id,
        coalesce(operations.opdate, episodes.episode_date) as event_date,
        'hospital' as source,
        if(operations.oper4 is null, 'opcs3', 'opcs4') as vocabulary,
        coalesce(operations.oper4, operations.oper3) as code,
        operations.unreadable_date
    from {{ source('raw', 'hesin_oper') }} as operations
    left join episodes
        on operations.eid = episodes.eid and operations.ins_index = episodes.ins_index

    union all by name

    select
        causes.file_id,
        causes.eid as person_id,
        deaths.death_date as event_date,
        'death' as source,
        'icd10' as vocabulary,
        causes.cause_icd10 as code
    from {{ source('raw', 'death_cause') }} as causes
    left join deaths on causes.eid = deaths.eid
)

{{ record_columns() }}
union all by name
select
    file_id,
    eid as person_id,
    event_dt as event_date,
    'gp' as source,
    if(read_2 is null, 'ctv3', 'read2') as vocabulary,
    coalesce(read_2, read_3) as code,
    'ctv3' as other_vocabulary,
    if(read_2 is null, null, read_3) as other_code,
    -- A blood pressure reading holds both pressures, in either order.
    if(read_2 = '246..', greatest(value1, value2), coalesce(value1, value2)) as value,
    value3 as unit,
    unreadable_date
from {{ source('raw', 'gp_clinical') }}

union all by name

-- No code column of gp_scripts is always filled.
select
    file_id,
    eid as person_id,
    issue_date as event_date,
    'prescription' as source,
    case
        when read_2 is not null then 'read2'
        when dmd_code is not null then 'dmd'
        when bnf_code is not null then 'bnf'
        else 'drug_name'
    end as vocabulary,
    coalesce(read_2, dmd_code, bnf_code, drug_name) as code,
    drug_name as description,
    if(read_2 is not null and dmd_code is not null, 'dmd', 'bnf') as other_vocabulary,
    if(read_2 is null, bnf_code, coalesce(dmd_code, bnf_code)) as other_code,
    unreadable_date
from {{ source('raw', 'gp_scripts') }}

union all by name

-- The Research Analysis Platform writes E119 as "E11.9 Without complications".
select * replace (replace(split_part(code, ' ', 1), '.', '') as code)
from hospital_and_death_codes
