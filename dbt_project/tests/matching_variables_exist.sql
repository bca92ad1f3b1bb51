{{ config(meta={'names_its_rows': true, 'dagster': {'ref': {'name': 'strata'}}}) }}

-- depends_on: {{ ref('strata') }}
with wanted as (
    select unnest(match_on) as name from {{ source('settings', 'cohort_rules') }}
)

select distinct wanted.name
from wanted
anti join {{ ref('person_variables') }} as variables on wanted.name = variables.name
where wanted.name not in ('sex', 'birth_year')
