select
    clusters.study,
    clusters.cluster,
    trajectories.years_from_index,
    count(*) as people_at_risk,
    round(avg(trajectories.u1), 6) as u1,
    round(avg(trajectories.u2), 6) as u2
from {{ source('results', 'clusters') }} as clusters
inner join {{ source('results', 'trajectories') }} as trajectories
    on clusters.study = trajectories.study and clusters.person_id = trajectories.person_id
where trajectories.is_observed
group by all
order by all
