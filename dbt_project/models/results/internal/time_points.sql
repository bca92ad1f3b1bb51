with points as (
    select
        study,
        unnest(time_points) as years_from_index
    from {{ source('settings', 'time_point_rules') }}
),

dated as (
    select
        members.study,
        members.person_id,
        members.person_key,
        points.years_from_index,
        {{ add_years('members.index_date', 'points.years_from_index') }} as point_date
    from {{ ref('members') }} as members
    inner join points on members.study = points.study
    where members.is_case
)

select
    dated.*,
    coverage.person_key is not null and dated.point_date >= people.birth_date as is_observed
from dated
inner join {{ ref('people') }} as people on dated.person_key = people.person_key
left join {{ ref('coverage') }} as coverage
    on
        dated.person_key = coverage.person_key
        and dated.point_date between coverage.covered_from and coverage.covered_to
