with drugs as (
    select * from {{ ref('source_codes') }}
    where kind = 'drug'
),

aliases as (
    select aliases.*
    from {{ ref('code_aliases') }} as aliases
    semi join drugs on aliases.code_id = drugs.code_id
),

listed as (
    select
        ingredients.*,
        upper(drug_atc.atc_code) as atc_code
    from {{ ref('drug_ingredients') }} as ingredients
    inner join {{ source('raw', 'drug_atc') }} as drug_atc
        on ingredients.ingredient = lower(drug_atc.ingredient)
    where drug_atc.atc_code is not null
),

atc_codes as (
    select
        code_id,
        clean_code as atc_code,
        1 as tier
    from aliases
    where vocabulary = 'atc'
    union all
    -- "Insulin glargine" is more than "insulin".
    select
        listed.code_id,
        listed.atc_code,
        2 as tier
    from listed
    anti join listed as longer
        on
            listed.code_id = longer.code_id
            and listed.ingredient != longer.ingredient
            and contains(' ' || longer.ingredient || ' ', ' ' || listed.ingredient || ' ')
    union all
    select
        code_id,
        clean_code as atc_code,
        3 as tier
    from {{ ref('code_ancestors') }}
    where concept_class_id = 'ATC 5th'
),

coded as (
    select
        code_id,
        'atc' as vocabulary,
        atc_code as clean_code
    from atc_codes
    qualify tier = min(tier) over (partition by code_id)
    union
    select
        code_id,
        'bnf' as vocabulary,
        left(clean_code, 6) as clean_code
    from aliases
    where vocabulary = 'bnf' and regexp_matches(clean_code, '^(0[1-9]|[12]\d)\d\d')
)

select
    coded.code_id,
    coded.vocabulary as target_vocabulary,
    coded.clean_code as target_code,
    dictionary.description as target_description
from coded
left join {{ ref('dictionary') }} as dictionary
    on coded.vocabulary = dictionary.vocabulary and coded.clean_code = dictionary.clean_code
union all
select
    code_id,
    'ingredient' as target_vocabulary,
    ingredient as target_code,
    ingredient as target_description
from {{ ref('drug_ingredients') }}
