with conditions as (
    select * from {{ ref('study_markers') }}
    where marker_type = 'condition'
),

-- A study with no themes, given or found, follows each of its strongest conditions instead.
themed as (
    select
        conditions.study,
        conditions.marker_id,
        coalesce(conditions.theme, conditions.description) as theme
    from conditions
    left join {{ ref('top_markers') }} as top_markers
        on
            conditions.study = top_markers.study
            and conditions.marker_type = top_markers.marker_type
            and conditions.vocabulary = top_markers.vocabulary
            and conditions.marker = top_markers.marker
    qualify
        conditions.theme is not null
        or (
            top_markers.rank <= 8
            and count(conditions.theme) over (partition by conditions.study) = 0
        )
),

onsets as (
    select
        markers.study,
        markers.person_key,
        themed.theme,
        min(markers.event_date) as onset_date
    from {{ ref('case_markers') }} as markers
    inner join themed on markers.study = themed.study and markers.marker_id = themed.marker_id
    group by all
),

themes as (
    select distinct
        study,
        theme
    from themed
)

select
    clusters.study,
    clusters.cluster,
    themes.theme,
    points.years_from_index,
    count(*) filter (where points.is_observed) as people_at_risk,
    count(*) filter (
        where points.is_observed and onsets.onset_date <= points.point_date
    ) as people_with_theme,
    people_with_theme / nullif(people_at_risk, 0) as prevalence
from {{ source('results', 'clusters') }} as clusters
inner join {{ ref('time_points') }} as points
    on clusters.study = points.study and clusters.person_id = points.person_id
inner join themes on clusters.study = themes.study
left join onsets
    on
        points.study = onsets.study
        and points.person_key = onsets.person_key
        and themes.theme = onsets.theme
group by clusters.study, clusters.cluster, themes.theme, points.years_from_index
order by all
