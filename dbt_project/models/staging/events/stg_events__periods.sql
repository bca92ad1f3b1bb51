select
    person_id,
    null::varchar as source,
    observed_from,
    observed_to
from {{ source('raw', 'people') }}
