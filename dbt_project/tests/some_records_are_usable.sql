select count(*) as refused
from {{ ref('screened_records') }}
having bool_and(person_key is null or code_id is null)
