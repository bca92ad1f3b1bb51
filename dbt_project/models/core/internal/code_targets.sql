with codes as (
    select * from {{ ref('source_codes') }}
),

descriptions as (
    select * from {{ ref('stg_lookups__descriptions') }}
),

icd10_spellings as (
    select
        code_id,
        clean_code as icd10_code
    from codes
    where vocabulary in ('icd10', 'icd10cm')
    union all
    select
        codes.code_id,
        icd10_map.icd10_code
    from codes
    inner join {{ ref('stg_lookups__icd10_map') }} as icd10_map
        on codes.vocabulary = icd10_map.vocabulary and codes.clean_code = icd10_map.clean_code
),

-- Fillers (I10X), fifth characters (M45X9) and dagger marks (E103D) fall back to their parent.
icd10_targets as (
    select
        icd10_spellings.code_id,
        'icd10' as target_vocabulary,
        coalesce(subcategories.clean_code, categories.clean_code) as target_code,
        coalesce(subcategories.description, categories.description) as target_description
    from icd10_spellings
    inner join descriptions as categories
        on
            categories.vocabulary = 'icd10'
            and left(icd10_spellings.icd10_code, 3) = categories.clean_code
    left join descriptions as subcategories
        on
            subcategories.vocabulary = 'icd10'
            and left(icd10_spellings.icd10_code, 4) = subcategories.clean_code
),

drugs as (
    select
        codes.code_id,
        codes.vocabulary,
        codes.clean_code,
        coalesce(nullif(codes.given_description, ''), descriptions.description) as drug_name,
        descriptions.description as listed_name
    from codes
    left join descriptions
        on codes.vocabulary = descriptions.vocabulary and codes.clean_code = descriptions.clean_code
    where codes.source = 'prescription'
),

drug_words as (
    select
        code_id,
        {{ spaced_words('drug_name') }} as words,
        unnest(string_split({{ spaced_words('drug_name') }}, ' ')) as word
    from drugs
    where vocabulary != 'atc'
),

ingredients as (
    select
        ingredient,
        upper(atc_code) as atc_code,
        {{ spaced_words('ingredient') }} as words
    from {{ source('raw', 'drug_atc') }}
    where atc_code is not null
),

-- Whole words only: "lactose" contains "actos".
atc_targets as (
    select
        drug_words.code_id,
        'atc' as target_vocabulary,
        ingredients.atc_code as target_code,
        ingredients.ingredient as target_description
    from drug_words
    inner join ingredients
        on
            drug_words.word = split_part(ingredients.words, ' ', 2)
            and contains(drug_words.words, ingredients.words)
    union all
    select
        code_id,
        'atc' as target_vocabulary,
        clean_code as target_code,
        coalesce(listed_name, drug_name) as target_description
    from drugs
    where vocabulary = 'atc'
),

targets as (
    select * from icd10_targets
    union all
    select * from atc_targets
)

select
    code_id,
    target_vocabulary,
    target_code,
    min(target_description) as target_description
from targets
group by all
