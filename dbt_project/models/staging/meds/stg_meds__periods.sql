-- The standard has no periods, and its dates may be shifted by person: each ends at its own last.
select
    subject_id as person_id,
    null::varchar as source,
    null::date as observed_from,
    max(time) as observed_to
from {{ source('raw', 'data') }}
where code not like 'MEDS_DEATH%'
group by subject_id
having count(time) > 0
