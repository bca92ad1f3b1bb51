select
    assignments.study,
    assignments.task,
    assignments.subgroup,
    clusters.cluster,
    count(*) as people,
    count(*) / sum(count(*)) over (partition by assignments.study, assignments.subgroup)
        as share_of_subgroup
from {{ source('subgroups', 'assignments') }} as assignments
inner join {{ source('results', 'clusters') }} as clusters
    on assignments.study = clusters.study and assignments.row_id = clusters.person_id
group by assignments.study, assignments.task, assignments.subgroup, clusters.cluster
order by all
