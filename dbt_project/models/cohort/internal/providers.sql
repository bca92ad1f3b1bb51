-- Whose coding habits a person's records follow. A provider comes before a practice.
select
    person_key,
    arg_max(value, name) as provider
from {{ ref('person_variables') }}
where name in ('practice', 'provider')
group by person_key
