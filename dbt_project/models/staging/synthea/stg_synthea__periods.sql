select
    id as person_id,
    null::varchar as source,
    null::date as observed_from,
    null::date as observed_to
from {{ source('raw', 'patients') }}
