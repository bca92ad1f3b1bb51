{{ record_columns() }}
union all by name
select * replace (lower(source) as source)
from {{ source('raw', 'events') }}
