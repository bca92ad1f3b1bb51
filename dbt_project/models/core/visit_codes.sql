{{ config(materialized='replaced_view', meta={'published_as_view': true}) }}

select
    visits.person_id,
    visits.visit_id,
    visits.visit_date,
    codes.vocabulary,
    min(codes.code) as code,
    min(codes.description) as description
from {{ ref('records') }} as records
inner join {{ ref('visits') }} as visits
    on
        records.person_key = visits.person_key
        and records.event_date between visits.visit_date and visits.last_date
inner join {{ ref('codes') }} as codes on records.code_id = codes.code_id
group by visits.person_id, visits.visit_id, visits.visit_date, codes.vocabulary, codes.clean_code
