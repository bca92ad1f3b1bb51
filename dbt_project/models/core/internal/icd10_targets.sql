with aliases as (
    select * from {{ ref('code_aliases') }}
),

-- The ICD-9 map stops at four characters, which a fifth only refines.
map_keys as (
    select * from aliases
    union all
    select * replace (left(clean_code, 4) as clean_code, distance + 0.25 as distance)
    from aliases
    where vocabulary = 'icd9' and length(clean_code) = 5 and clean_code not like 'E%'
),

spellings as (
    select
        code_id,
        clean_code as icd10_code,
        distance
    from aliases
    where vocabulary in ('icd10', 'icd10cm')
    union all
    select
        map_keys.code_id,
        icd10_map.icd10_code,
        map_keys.distance + if(icd10_map.is_built_in, 0.9, 0.5) as distance
    from map_keys
    inner join {{ ref('stg_lookups__icd10_map') }} as icd10_map
        on map_keys.vocabulary = icd10_map.vocabulary and map_keys.clean_code = icd10_map.clean_code
),

icd10 as (
    select * from {{ ref('dictionary') }}
    where vocabulary = 'icd10'
)

-- Fillers (I10X), fifth characters (M45X9) and dagger marks (E103D) fall back to their parent.
select distinct
    spellings.code_id,
    'icd10' as target_vocabulary,
    coalesce(subcategories.clean_code, categories.clean_code) as target_code,
    coalesce(subcategories.description, categories.description) as target_description
from spellings
inner join icd10 as categories on left(spellings.icd10_code, 3) = categories.clean_code
left join icd10 as subcategories
    on rtrim(left(spellings.icd10_code, 4), 'X') = subcategories.clean_code
qualify spellings.distance = min(spellings.distance) over (partition by spellings.code_id)
