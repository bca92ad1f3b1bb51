with clustered as (
    select
        clusters.study,
        clusters.cluster,
        members.age_at_index,
        people.sex,
        people.ethnicity
    from {{ source('results', 'clusters') }} as clusters
    inner join {{ ref('members') }} as members
        on clusters.study = members.study and clusters.person_id = members.person_id
    inner join {{ ref('people') }} as people on members.person_key = people.person_key
)

select
    study,
    cluster,
    count(*) as size,
    round(avg(age_at_index), 2) as mean_age_at_index,
    round(100 * count_if(sex = 'female') / count(*), 2) as percent_female,
    round(100 * count_if(sex = 'male') / count(*), 2) as percent_male,
    histogram(ethnicity) as people_by_ethnicity
from clustered
group by study, cluster
order by study, cluster
