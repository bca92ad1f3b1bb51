select distinct
    people.person_id,
    covariates.name,
    covariates.value,
    try_cast(regexp_replace(covariates.value, '^(-?\d+),(\d{1,2}|\d{4,})$', '\1.\2') as double)
        as number,
    people.person_key
from {{ ref('stg_covariates') }} as covariates
inner join {{ ref('people') }} as people on covariates.person_id = people.person_id
where covariates.value is not null
order by people.person_key, covariates.name
