with records as (
    select
        records.person_key,
        records.event_date,
        terms.code_id,
        terms.same_code_id
    from {{ ref('records') }} as records
    inner join {{ ref('terms') }} as terms on records.code_id = terms.code_id
)

select
    records.*,
    visits.visit_date
from records
asof join {{ ref('visits') }} as visits
    on records.person_key = visits.person_key and records.event_date >= visits.visit_date
