{{ config(materialized='replaced_view') }}

with onsets as (
    select
        study,
        person_key,
        marker_id,
        min(event_date) as onset_date
    from {{ ref('case_markers') }}
    group by all
)

select
    points.study,
    points.person_id,
    points.years_from_index,
    onsets.marker_id
from {{ ref('time_points') }} as points
inner join onsets on points.study = onsets.study and points.person_key = onsets.person_key
where points.is_observed and onsets.onset_date <= points.point_date
