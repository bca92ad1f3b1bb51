select
    file,
    person_id,
    event_date,
    coalesce(lower(source), '') as source,
    vocabulary,
    code,
    coalesce(description, '') as description,
    unreadable_date
from {{ source('raw', 'events') }}
