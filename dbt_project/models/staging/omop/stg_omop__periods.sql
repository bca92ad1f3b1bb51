with periods as (
    select * from {{ source('raw', 'observation_period') }}
)

select
    person_id,
    null::varchar as source,
    observation_period_start_date as observed_from,
    observation_period_end_date as observed_to
from periods
where unreadable_date is null
union all by name
select people.person_id
from {{ source('raw', 'person') }} as people
where not exists (select 1 from periods)
