-- Each outcome stands in for a study, so that one's narrower entry does not hide another's.
with entries as (
    select * replace (study || ':' || outcome as study)
    from {{ source('settings', 'outcome_codes') }}
),

vocabularies as (
    select
        study,
        outcome,
        list(distinct {{ clean_vocabulary('vocabulary') }}) as listed
    from {{ source('settings', 'outcome_codes') }}
    where label = 'case'
    group by study, outcome
),

matches as (
    select * from {{ listed_codes('entries') }}
)

select
    vocabularies.study,
    vocabularies.outcome,
    codes.code_id,
    codes.source,
    list_contains(vocabularies.listed, codes.vocabulary) as is_in_listed_vocabulary
from matches
inner join vocabularies on matches.study = vocabularies.study || ':' || vocabularies.outcome
inner join {{ ref('codes') }} as codes on matches.code_id = codes.code_id
where matches.label = 'case'
