-- Years are shifted by person, so the extract has no common end.
select
    subject_id as person_id,
    null::varchar as source,
    null::date as observed_from,
    max(greatest(admittime, dischtime)) as observed_to
from {{ source('raw', 'admissions') }}
where admittime is not null
group by subject_id
