with at_risk as (
    select
        clusters.study,
        clusters.cluster,
        points.years_from_index,
        count(*) as at_risk_in,
        (sum(count(*)) over (partition by clusters.study, points.years_from_index))::bigint
        - count(*) as at_risk_out
    from {{ source('results', 'clusters') }} as clusters
    inner join {{ ref('time_points') }} as points
        on clusters.study = points.study and clusters.person_id = points.person_id
    where points.is_observed
    group by clusters.study, clusters.cluster, points.years_from_index
),

marked as (
    select
        clusters.study,
        clusters.cluster,
        markers.years_from_index,
        markers.marker_id,
        count(*) as people
    from {{ source('results', 'clusters') }} as clusters
    inner join {{ ref('point_markers') }} as markers
        on clusters.study = markers.study and clusters.person_id = markers.person_id
    group by all
),

-- Markers are chosen by their total alone, so that the choice does not bias the tests.
common as (
    select
        marked.study,
        marked.years_from_index,
        marked.marker_id,
        sum(marked.people)::bigint as people
    from marked
    inner join {{ source('settings', 'marker_rules') }} as rules on marked.study = rules.study
    group by marked.study, marked.years_from_index, marked.marker_id, rules.min_marker_people
    having sum(marked.people) >= rules.min_marker_people
),

counts as (
    select
        at_risk.*,
        markers.marker_type,
        markers.vocabulary,
        markers.marker,
        markers.description,
        markers.is_withheld,
        coalesce(marked.people, 0) as people_in,
        common.people - coalesce(marked.people, 0) as people_out
    from at_risk
    inner join common
        on at_risk.study = common.study and at_risk.years_from_index = common.years_from_index
    inner join {{ ref('marker_uses') }} as markers
        on common.study = markers.study and common.marker_id = markers.marker_id
    left join marked
        on
            at_risk.study = marked.study
            and at_risk.cluster = marked.cluster
            and at_risk.years_from_index = marked.years_from_index
            and common.marker_id = marked.marker_id
    where at_risk.at_risk_out > 0
)

select
    *,
    people_in / at_risk_in as prevalence_in,
    people_out / at_risk_out as prevalence_out,
    prevalence_in - prevalence_out as difference,
    (people_in + 0.5) / (at_risk_in - people_in + 0.5)
    / ((people_out + 0.5) / (at_risk_out - people_out + 0.5)) as odds_ratio
from counts
