{{ people_columns() }}
union all by name
select * exclude (observed_from, observed_to, other_columns)
from {{ source('raw', 'people') }}
