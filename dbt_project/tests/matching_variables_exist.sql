{{ config(meta={'dagster': {'ref': {'name': 'person_variables'}}}) }}

with wanted as (
    select unnest(match_on) as name from {{ source('settings', 'cohort_rules') }}
)

select wanted.name
from wanted
anti join {{ ref('person_variables') }} as variables on wanted.name = variables.name
where wanted.name not in ('sex', 'birth_year')
