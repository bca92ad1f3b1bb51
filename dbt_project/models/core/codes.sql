with targets as (
    select
        code_id,
        first(target_description order by target_code) filter (where is_preferred) as description,
        bool_or(target_vocabulary = 'icd10') as is_in_icd10
    from {{ ref('code_targets') }}
    group by code_id
),

-- Read's chapters A to U are diagnoses. CTV3's own X, Y and Ua codes have no chapter.
chapters as (
    select
        code_id,
        first(left(clean_code, 1) order by distance, clean_code) as chapter
    from {{ ref('code_aliases') }}
    where
        vocabulary = 'read2'
        or (vocabulary = 'ctv3' and not regexp_matches(clean_code, '^([XY]|U[a-z])'))
    group by code_id
),

lookups as (
    select count(*) > 0 as has_ctv3_map from {{ source('raw', 'read_ctv3_icd10') }}
)

select
    codes.code_id,
    codes.source,
    codes.vocabulary,
    codes.code,
    codes.clean_code,
    coalesce(described.description, targets.description) as description,
    case
        when measures.measure is not null then 'measurement'
        when codes.kind is not null then codes.kind
        when targets.is_in_icd10 or chapters.chapter between 'A' and 'U' then 'diagnosis'
        when chapters.chapter = '7' then 'procedure'
        when chapters.chapter is not null then 'other'
        when codes.vocabulary not in ('ctv3', 'medcode', 'medcodeid') then 'diagnosis'
        when described.description is null then 'unknown'
        when codes.vocabulary = 'ctv3' and not lookups.has_ctv3_map then 'unknown'
        else 'other'
    end as kind,
    targets.code_id is not null as is_mapped,
    measures.measure
from {{ ref('source_codes') }} as codes
cross join lookups
left join {{ ref('code_descriptions') }} as described on codes.code_id = described.code_id
left join {{ ref('code_measures') }} as measures on codes.code_id = measures.code_id
left join targets on codes.code_id = targets.code_id
left join chapters on codes.code_id = chapters.code_id
order by codes.code_id
