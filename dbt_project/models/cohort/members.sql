with cases as (
    select
        study,
        person_key,
        index_date,
        (row_number() over (partition by study order by person_key))::integer as match_id
    from {{ ref('eligibility') }}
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
    inner join {{ ref('matches') }} as matches
        on cases.study = matches.study and cases.person_key = matches.case_key
)

select
    members.study,
    people.person_id,
    members.is_case,
    members.index_date,
    members.match_id,
    count(*) over (partition by members.study, members.match_id) > 1 as is_matched,
    {{ years_between('people.birth_date', 'members.index_date') }} as age_at_index,
    members.person_key
from members
inner join {{ ref('people') }} as people on members.person_key = people.person_key
order by members.study asc, members.match_id asc, members.is_case desc, members.person_key asc
