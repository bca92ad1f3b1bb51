{{ people_columns() }}
union all by name
select
    * exclude (observed_from, observed_to, other_columns),
    other_columns['provider'] as provider
from {{ source('raw', 'people') }}
