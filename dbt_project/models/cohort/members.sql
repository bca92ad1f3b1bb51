with matches as (
    select * from {{ ref('matches') }}
),

cases as (
    select
        study,
        person_key,
        index_date,
        exists (
            select 1
            from matches
            where eligibility.study = matches.study and eligibility.person_key = matches.case_key
        ) as is_matched,
        (row_number() over (partition by study order by person_key))::integer as match_id
    from {{ ref('eligibility') }} as eligibility
    where has_disease_code and excluded_for is null
),

members as (
    select
        *,
        true as is_case
    from cases
    union all
    select
        cases.* replace (matches.control_key as person_key),
        false as is_case
    from cases
    inner join matches on cases.study = matches.study and cases.person_key = matches.case_key
)

select
    members.study,
    people.person_id,
    members.is_case,
    members.index_date,
    members.match_id,
    members.is_matched,
    {{ years_between('people.birth_date', 'members.index_date') }} as age_at_index,
    members.person_key
from members
inner join {{ ref('people') }} as people on members.person_key = people.person_key
order by members.study asc, members.match_id asc, members.is_case desc, members.person_key asc
