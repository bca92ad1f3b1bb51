with steps as (
    select
        clusters.study,
        clusters.cluster,
        points.years_from_index as from_years,
        lead(points.years_from_index) over in_time as to_years,
        stages.stage as from_stage,
        lead(stages.stage) over in_time as to_stage,
        people.death_date <= lead(points.point_date) over in_time as has_died
    from {{ source('results', 'clusters') }} as clusters
    inner join {{ ref('time_points') }} as points
        on clusters.study = points.study and clusters.person_id = points.person_id
    inner join {{ ref('people') }} as people on points.person_key = people.person_key
    left join {{ source('results', 'person_stages') }} as stages
        on
            points.study = stages.study
            and points.person_id = stages.person_id
            and points.years_from_index = stages.years_from_index
    window in_time as (partition by points.study, points.person_id order by points.years_from_index)
),

flows as (
    select
        * exclude (has_died),
        case
            when to_stage is not null then 'stage'
            when has_died then 'death'
            else 'end of observation'
        end as destination,
        count(*) as people
    from steps
    where to_years is not null and coalesce(from_stage, to_stage) is not null
    group by all
)

select
    *,
    people / sum(people) over (partition by study, cluster, from_years, from_stage) as share
from flows
order by all
