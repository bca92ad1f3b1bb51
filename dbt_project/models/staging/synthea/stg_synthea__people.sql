{{ people_columns() }}
union all by name
select
    file_id,
    id as person_id,
    gender as sex,
    birthdate as birth_date,
    deathdate as death_date,
    race as ethnicity,
    unreadable_date
from {{ source('raw', 'patients') }}
