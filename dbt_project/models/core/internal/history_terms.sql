select
    person_key,
    visit_date,
    min(event_date) as event_date,
    min(code_id) as code_id
from {{ ref('dated_terms') }}
group by person_key, visit_date, same_code_id
