with drugs as (
    select * from {{ ref('code_descriptions') }}
    where kind = 'drug'
),

aliases as (
    select aliases.*
    from {{ ref('code_aliases') }} as aliases
    semi join drugs on aliases.code_id = drugs.code_id
),

substances as (
    select
        code_id,
        clean_code as name
    from aliases
    where vocabulary = 'substance'
    union all
    select
        code_id,
        concept_name as name
    from {{ ref('code_ancestors') }}
    where concept_class_id = 'Ingredient'
),

-- A brand's name may not hold its ingredient, but its Read heading does: f411. is under f41..
drug_names as (
    select
        code_id,
        description as name,
        1 as tier
    from drugs
    union all
    select
        code_id,
        clean_code as name,
        1 as tier
    from aliases
    where distance = 0
    union all
    select
        *,
        1 as tier
    from substances
    union all
    select
        aliases.code_id,
        headings.description as name,
        2 as tier
    from aliases
    inner join {{ ref('dictionary') }} as headings
        on
            aliases.vocabulary = headings.vocabulary
            and left(aliases.clean_code, 3) || '..' = headings.clean_code
    where aliases.vocabulary = 'read2'
),

drug_words as (
    select
        code_id,
        tier,
        {{ spaced_words('name') }} as words,
        unnest(string_split(words, ' ')) as word
    from drug_names
),

ingredient_names as (
    select
        ingredient,
        unnest([ingredient] || string_split(coalesce(other_names, ''), '|')) as name
    from {{ source('reference', 'ingredients') }}
    union
    select
        lower(ingredient) as ingredient,
        lower(ingredient) as name
    from {{ source('raw', 'drug_atc') }}
),

ingredients as (
    select
        ingredient,
        {{ spaced_words('name') }} as words
    from ingredient_names
    where regexp_matches(name, '[a-z]')
),

-- Whole words only: "lactose" contains "actos".
named as (
    select distinct
        drug_words.code_id,
        ingredients.ingredient
    from drug_words
    inner join ingredients
        on
            drug_words.word = split_part(ingredients.words, ' ', 2)
            and contains(drug_words.words, ingredients.words)
    qualify drug_words.tier = min(drug_words.tier) over (partition by drug_words.code_id)
)

select * from named
union
select
    substances.code_id,
    lower(substances.name) as ingredient
from substances
anti join named on substances.code_id = named.code_id
