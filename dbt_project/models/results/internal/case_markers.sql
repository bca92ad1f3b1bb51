with marked as (
    select
        records.person_key,
        records.event_date,
        markers.marker_id
    from {{ ref('screened_records') }} as records
    inner join {{ ref('code_markers') }} as markers on records.code_id = markers.code_id
    -- A code that a placeholder dates to birth says nothing of when it applied.
    where records.set_aside_for is null and not records.is_estimated
    union all
    select
        measurements.person_key,
        measurements.event_date,
        markers.marker_id
    from {{ ref('measurements') }} as measurements
    inner join {{ source('reference', 'measure_bands') }} as bands
        on measurements.measure = bands.measure
    inner join {{ ref('code_markers') }} as markers
        on bands.marker = markers.marker and markers.marker_type = 'measurement'
    where measurements.value >= bands.at_least or measurements.value < bands.below
),

records as (
    select
        members.study,
        members.index_date,
        marked.*
    from marked
    inner join {{ ref('members') }} as members on marked.person_key = members.person_key
    where members.is_case
),

visited as (
    select
        records.*,
        visits.visit_date
    from records
    asof join {{ ref('visits') }} as visits
        on records.person_key = visits.person_key and records.event_date >= visits.visit_date
)

select
    visited.study,
    visited.person_key,
    visited.marker_id,
    {{ visit_date_in_study('visited', 'visited.index_date') }} as visit_date,
    min(visited.event_date) as event_date
from visited
group by all
