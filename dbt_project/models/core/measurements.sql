{{ config(materialized='replaced_view', meta={'published_as_view': true}) }}

select
    people.person_id,
    records.event_date,
    conversions.measure,
    round(records.value * conversions.scale + conversions.shift, 2) as value,
    conversions.standard_unit as unit,
    records.person_key
from {{ ref('records') }} as records
inner join {{ ref('unit_conversions') }} as conversions
    on
        records.code_id = conversions.code_id
        and records.unit is not distinct from conversions.unit
        and records.value between conversions.lowest and conversions.highest
inner join {{ ref('people') }} as people on records.person_key = people.person_key
