-- A snapshot's time is shared out among its sequences, each reaching to the start of the next.
with spans as (
    select
        sequences.study,
        sequences.sequence_id,
        snapshots.person_key,
        if(row_number() over in_snapshot = 1, snapshots.start_date, sequences.first_date)
            as span_from,
        greatest(
            sequences.last_date,
            coalesce(lead(sequences.first_date) over in_snapshot - 1, snapshots.end_date)
        ) as span_to
    from {{ source('cohort', 'sequences') }} as sequences
    inner join {{ ref('snapshots') }} as snapshots
        on
            sequences.study = snapshots.study
            and sequences.person_id = snapshots.person_id
            and sequences.window_start = snapshots.window_start
    window in_snapshot as (
        partition by sequences.study, sequences.person_id, sequences.window_start
        order by sequences.sequence_id
    )
)

select distinct
    spans.study,
    spans.sequence_id,
    spans.person_key,
    markers.marker_id
from spans
inner join {{ ref('case_markers') }} as markers
    on
        spans.study = markers.study
        and spans.person_key = markers.person_key
        and markers.visit_date between spans.span_from and spans.span_to
semi join {{ ref('coverage') }} as coverage
    on
        markers.person_key = coverage.person_key
        and markers.event_date between coverage.covered_from and coverage.covered_to
