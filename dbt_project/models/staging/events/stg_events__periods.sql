with sources as (
    select distinct lower(source) as source
    from {{ source('raw', 'events') }}
    where lower(source) in ('gp', 'hospital', 'prescription', 'lab')
)

select
    people.person_id,
    sources.source,
    people.observed_from,
    people.observed_to
from {{ source('raw', 'people') }} as people
cross join sources
