with swept as (
    select * from {{ source('fitted', 'sweep_clusters') }}
),

sizes as (
    select
        study,
        n_neighbors,
        min_dist,
        cluster,
        count(*) as people
    from swept
    group by all
),

shared as (
    select
        swept.study,
        swept.n_neighbors,
        swept.min_dist,
        swept.cluster,
        other.n_neighbors as other_n_neighbors,
        other.min_dist as other_min_dist,
        other.cluster as other_cluster,
        count(*) as people
    from swept
    inner join swept as other on swept.study = other.study and swept.person_id = other.person_id
    group by all
)

select
    sizes.study,
    sizes.n_neighbors,
    sizes.min_dist,
    sizes.cluster,
    other.n_neighbors as other_n_neighbors,
    other.min_dist as other_min_dist,
    other.cluster as other_cluster,
    coalesce(shared.people, 0) as shared_people,
    shared_people / least(sizes.people, other.people) as overlap,
    shared_people / (sizes.people + other.people - shared_people) as jaccard
from sizes
inner join sizes as other on sizes.study = other.study
left join shared
    on
        sizes.study = shared.study
        and sizes.n_neighbors = shared.n_neighbors
        and sizes.min_dist = shared.min_dist
        and sizes.cluster = shared.cluster
        and other.n_neighbors = shared.other_n_neighbors
        and other.min_dist = shared.other_min_dist
        and other.cluster = shared.other_cluster
order by all
