with cells as (
    select
        'read2' as vocabulary,
        read_code as code,
        icd10_code as cell
    from {{ source('raw', 'read_v2_icd10') }}
    union all
    -- Only the exact, generic and default targets that need no further information.
    select
        'ctv3' as vocabulary,
        read_code as code,
        icd10_code as cell
    from {{ source('raw', 'read_ctv3_icd10') }}
    where
        mapping_status in ('E', 'G', 'D')
        and refine_flag in ('C', 'P')
        and try_cast(element_num as integer) = 0
        and try_cast(block_num as integer) = 0
    union all
    select
        'icd9' as vocabulary,
        icd9 as code,
        icd10 as cell
    from {{ source('raw', 'icd9_icd10') }}
)

select distinct
    vocabulary,
    {{ clean_code('vocabulary', 'code') }} as clean_code,
    unnest(regexp_extract_all(upper(replace(cell, '.', '')), '[A-Z]\d\d[A-Z0-9]*')) as icd10_code
from cells
-- A range such as E10-E14 says that one of its codes applies, not which.
where not contains(cell, '-')
