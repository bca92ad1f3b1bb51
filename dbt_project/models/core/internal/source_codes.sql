-- Each distinct code is resolved once, and records then carry only its integer id.
with spellings as (
    select distinct {{ spelling() }}
    from {{ staged('records') }}
),

named as (
    select
        * replace ({{ clean_vocabulary('vocabulary') }} as vocabulary),
        hash({{ spelling() }}) as spelling_hash,
        (row_number() over (order by {{ spelling() }}))::integer as code_id
    from spellings
    where code is not null and vocabulary is not null and source in {{ known_sources() }}
)

select
    * replace (
        case
            when kind is not null then kind
            when source = 'prescription' then 'drug'
            when source in ('lab', 'death') or vocabulary = 'loinc' then 'other'
            when vocabulary in ('atc', 'bnf', 'dmd', 'rxnorm') then 'drug'
            when vocabulary in ('opcs3', 'opcs4') then 'procedure'
        end as kind
    ),
    {{ clean_code('vocabulary', 'code') }} as clean_code
from named
