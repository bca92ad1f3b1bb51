-- People who lack a matching variable match each other.
with described as (
    select
        rules.study,
        variables.person_key,
        list([variables.name, variables.value] order by variables.name)::varchar as stratum
    from {{ source('settings', 'cohort_rules') }} as rules
    inner join {{ ref('person_variables') }} as variables
        on list_contains(rules.match_on, variables.name)
    group by all
)

select
    rules.study,
    people.person_key,
    coalesce(described.stratum, '') as stratum
from {{ source('settings', 'cohort_rules') }} as rules
cross join {{ ref('people') }} as people
left join described on rules.study = described.study and people.person_key = described.person_key
