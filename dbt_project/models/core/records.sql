{{ config(materialized='replaced_view') }}

select
    person_key,
    event_date,
    code_id,
    value,
    unit
from {{ ref('screened_records') }}
where set_aside_for is null
