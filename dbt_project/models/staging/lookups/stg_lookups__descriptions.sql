with terms as (
    select
        'icd10' as vocabulary,
        code,
        description,
        true as is_preferred
    from {{ source('raw', 'icd10') }}
    union all
    select
        'read2' as vocabulary,
        read_code as code,
        term_description as description,
        try_cast(term_code as integer) = 0 as is_preferred
    from {{ source('raw', 'read_v2_lkp') }}
    union all
    select
        'read2' as vocabulary,
        read_code as code,
        term_description as description,
        true as is_preferred
    from {{ source('raw', 'read_v2_drugs_lkp') }}
    union all
    select
        'ctv3' as vocabulary,
        read_code as code,
        term_description as description,
        description_type = 'P' as is_preferred
    from {{ source('raw', 'read_ctv3_lkp') }}
    union all
    select
        'icd9' as vocabulary,
        icd9 as code,
        description_icd9 as description,
        true as is_preferred
    from {{ source('raw', 'icd9_lkp') }}
    union all
    select
        'atc' as vocabulary,
        atc_code as code,
        ingredient as description,
        true as is_preferred
    from {{ source('raw', 'drug_atc') }}
)

select
    vocabulary,
    {{ clean_code('vocabulary', 'code') }} as clean_code,
    first(description order by is_preferred desc nulls last, description asc) as description
from terms
where code is not null and description is not null
group by all
