with records as (
    select
        members.study,
        members.index_date,
        records.person_key,
        records.event_date,
        markers.marker_id
    from {{ ref('screened_records') }} as records
    inner join {{ ref('members') }} as members on records.person_key = members.person_key
    inner join {{ ref('code_markers') }} as markers on records.code_id = markers.code_id
    -- A code that a placeholder dates to birth says nothing of when it applied.
    where members.is_case and records.set_aside_for is null and not records.is_estimated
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
