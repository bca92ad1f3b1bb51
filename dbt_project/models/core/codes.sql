with targets as (
    select
        code_id,
        first(target_description order by target_code) as description,
        bool_or(target_vocabulary = 'icd10') as is_in_icd10
    from {{ ref('code_targets') }}
    group by code_id
)

select
    codes.code_id,
    codes.source,
    codes.vocabulary,
    codes.code,
    codes.clean_code,
    coalesce(
        nullif(codes.given_description, ''), descriptions.description, targets.description
    ) as description,
    case
        when codes.source = 'prescription' then 'drug'
        when codes.source = 'lab' then 'other'
        when codes.vocabulary in ('atc', 'bnf') then 'drug'
        when codes.vocabulary = 'opcs4' then 'procedure'
        when codes.vocabulary not in ('read2', 'ctv3') or targets.is_in_icd10 then 'diagnosis'
        -- Read's chapters A to U are diagnoses. CTV3's own X and Y codes have no chapter,
        -- so only a mapping to ICD-10 shows that one of them is.
        when codes.clean_code glob '[A-U]*' then 'diagnosis'
        when codes.clean_code glob '7*' then 'procedure'
        else 'other'
    end as kind,
    targets.code_id is not null as is_mapped
from {{ ref('source_codes') }} as codes
left join {{ ref('stg_lookups__descriptions') }} as descriptions
    on codes.vocabulary = descriptions.vocabulary and codes.clean_code = descriptions.clean_code
left join targets on codes.code_id = targets.code_id
order by codes.code_id
