{{ config(materialized='replaced_view', meta={'published_as_view': true}) }}

select
    people.person_id,
    records.event_date,
    codes.source,
    codes.vocabulary,
    codes.code,
    codes.description,
    codes.kind,
    records.value,
    records.unit
from {{ ref('records') }} as records
inner join {{ ref('people') }} as people on records.person_key = people.person_key
inner join {{ ref('codes') }} as codes on records.code_id = codes.code_id
