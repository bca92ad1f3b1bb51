select count(*) as refused
from {{ ref('record_counts') }}
having bool_and(set_aside_for is not distinct from 'unknown person' or code_id is null)
