with read_cells as (
    select
        'read2' as vocabulary,
        read_code as code,
        upper(replace(icd10_code, '.', '')) as cell
    from {{ source('raw', 'read_v2_icd10') }}
    union all
    -- Only the exact, generic and default targets that need no further information.
    select
        'ctv3' as vocabulary,
        read_code as code,
        upper(replace(icd10_code, '.', '')) as cell
    from {{ source('raw', 'read_ctv3_icd10') }}
    where
        mapping_status in ('E', 'G', 'D')
        and refine_flag in ('C', 'P')
        and try_cast(element_num as integer) = 0
        and try_cast(block_num as integer) = 0
),

-- The codes within a choice are alternatives. Separate choices all apply.
candidates as (
    select
        vocabulary,
        code,
        unnest(regexp_extract_all(cell, '[A-Z]\d\d[A-Z0-9]*')) as icd10_code,
        if(contains(cell, '-'), cell, icd10_code) as choice
    from read_cells
    union all
    select
        'icd9' as vocabulary,
        icd9 as code,
        icd10 as icd10_code,
        '' as choice
    from {{ source('raw', 'icd9_icd10') }}
    union all
    -- An approximate match is trusted only for its category. The map also makes type 2 diabetes of
    -- any diabetic complication, which the code does not say.
    select
        'icd9' as vocabulary,
        icd9cm as code,
        if(approximate, left(icd10cm, 3), icd10cm) as icd10_code,
        'built in ' || choice_list as choice
    from {{ source('reference', 'icd9_gem') }}
    where icd9cm like '250%' or not regexp_matches(icd10cm, '^E(08|09|1[0-4])')
    union all
    select
        'snomed' as vocabulary,
        snomed_code as code,
        icd10_code,
        concat(refsetid, '/', mapgroup) as choice
    from {{ source('raw', 'snomed_icd10') }}
    where
        coalesce(active, '1') = '1'
        and coalesce(mapblock, '1') = '1'
        and coalesce(maprule, 'TRUE') in ('TRUE', 'OTHERWISE TRUE')
    union all
    -- OMOP maps ICD-10 to SNOMED. One that needs several concepts says more than any one of them.
    select
        'snomed' as vocabulary,
        standard_code as code,
        clean_code as icd10_code,
        'omop' as choice
    from {{ ref('stg_lookups__maps_to') }}
    where vocabulary in ('icd10', 'icd10cm') and standard_vocabulary = 'snomed' and n_standards = 1
),

cleaned as (
    select
        vocabulary,
        choice,
        {{ clean_code('vocabulary', 'code') }} as clean_code,
        {{ clean_code("'icd10'", 'icd10_code') }} as candidate
    from candidates
)

-- E10-E14 says that one of its codes applies, not which; E100-E109 does say E10.
select
    vocabulary,
    clean_code,
    choice like 'built in%' as is_built_in,
    {{ common_icd10('candidate') }} as icd10_code
from cleaned
where regexp_matches(candidate, '^[A-Z]\d\d')
group by vocabulary, clean_code, choice
having icd10_code is not null
