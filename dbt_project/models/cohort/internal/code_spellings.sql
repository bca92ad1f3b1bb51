with codes as (
    select * from {{ ref('codes') }}
),

own as (
    select
        code_id,
        vocabulary,
        clean_code
    from {{ ref('code_aliases') }}
    union
    -- A list for ICD-10 serves its US modification too, and dm+d codes are SNOMED codes.
    select
        code_id,
        if(vocabulary = 'dmd', 'snomed', 'icd10') as vocabulary,
        clean_code
    from {{ ref('code_aliases') }}
    where vocabulary in ('icd10cm', 'dmd')
    union
    select
        code_id,
        target_vocabulary as vocabulary,
        target_code as clean_code
    from {{ ref('code_targets') }}
    where target_vocabulary != 'bnf'
    union
    select
        code_id,
        unnest(['description', 'measure']) as vocabulary,
        unnest([lower(description), measure]) as clean_code
    from codes
)

select
    *,
    false as is_broader
from own
where clean_code is not null
union all
select
    code_id,
    vocabulary,
    clean_code,
    true as is_broader
from {{ ref('code_ancestors') }}
where vocabulary != 'atc'
