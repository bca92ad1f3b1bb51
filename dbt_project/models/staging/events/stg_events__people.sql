select
    file,
    person_id,
    {{ clean_sex('sex') }} as sex,
    birth_date,
    death_date,
    ethnicity,
    entry_date,
    unreadable_date
from {{ source('raw', 'people') }}
