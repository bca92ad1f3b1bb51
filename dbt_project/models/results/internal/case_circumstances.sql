with folds as (
    select
        study,
        person_id,
        min(fold) as fold
    from {{ ref('embeddings') }}
    group by all
),

records as (
    select
        study,
        person_key,
        count(*) as record_length
    from {{ ref('course_terms') }}
    group by all
),

-- In whole days, whose sum does not depend on the order of adding.
followed as (
    select
        members.study,
        members.person_key,
        sum(coverage.covered_to - greatest(coverage.covered_from, members.index_date) + 1) as days
    from {{ ref('members') }} as members
    inner join {{ ref('coverage') }} as coverage
        on members.person_key = coverage.person_key and members.index_date <= coverage.covered_to
    group by all
)

select
    members.study,
    members.person_id,
    folds.fold,
    providers.provider,
    people.sex,
    members.age_at_index as age,
    year(members.index_date) as calendar_year,
    coalesce(records.record_length, 0) as record_length,
    coalesce(followed.days, 0) / 365.25 as follow_up
from {{ ref('members') }} as members
inner join {{ ref('people') }} as people on members.person_key = people.person_key
left join {{ ref('providers') }} as providers on members.person_key = providers.person_key
left join folds on members.study = folds.study and members.person_id = folds.person_id
left join records on members.study = records.study and members.person_key = records.person_key
left join followed on members.study = followed.study and members.person_key = followed.person_key
where members.is_case
