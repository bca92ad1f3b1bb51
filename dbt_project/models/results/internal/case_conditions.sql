with conditions as (
    select distinct
        condition_id,
        condition_name,
        text as description
    from {{ ref('conditions') }}
)

select
    terms.study,
    conditions.*,
    count(distinct terms.person_key) as people
from {{ ref('course_terms') }} as terms
inner join conditions on terms.condition_id = conditions.condition_id
inner join {{ ref('members') }} as members
    on terms.study = members.study and terms.person_key = members.person_key
where members.is_case
group by all
