{{ config(materialized='replaced_view') }}

with own as (
    select
        person_key,
        unnest(['sex', 'birth_year', 'ethnicity', 'practice', 'provider']) as name,
        unnest([sex, year(birth_date)::varchar, ethnicity, practice, provider]) as value
    from {{ ref('people') }}
),

given as (
    select
        person_key,
        name,
        value,
        number
    from {{ ref('covariates') }}
)

-- A covariate of the same name takes over, as a better ethnicity would.
select * from given
union all by name
select
    own.*,
    null::double as number
from own
where own.value is not null and own.name not in (select given.name from given)
