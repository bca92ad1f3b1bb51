with cases as (
    select
        eligibility.study,
        eligibility.person_key,
        eligibility.index_date,
        matches.control_key,
        (
            row_number() over (partition by eligibility.study order by eligibility.person_key)
        )::integer as match_id
    from {{ ref('eligibility') }} as eligibility
    left join {{ ref('matches') }} as matches
        on eligibility.study = matches.study and eligibility.person_key = matches.case_key
    where eligibility.has_disease_code and eligibility.excluded_for is null
),

members as (
    select
        * exclude (person_key),
        person_key,
        true as is_case
    from cases
    union all
    select
        * exclude (person_key),
        control_key as person_key,
        false as is_case
    from cases
    where control_key is not null
)

select
    members.study,
    people.person_id,
    members.is_case,
    members.index_date,
    members.match_id,
    members.control_key is not null as is_matched,
    {{ years_between('people.birth_date', 'members.index_date') }} as age_at_index,
    members.person_key
from members
inner join {{ ref('people') }} as people on members.person_key = people.person_key
order by members.study asc, members.match_id asc, members.is_case desc
