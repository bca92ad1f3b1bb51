{{ config(meta={'dagster': {'ref': {'name': 'members'}}}) }}

select members.study
from {{ ref('members') }} as members
inner join {{ ref('people') }} as people on members.person_key = people.person_key
group by members.study, members.match_id
having
    count(distinct people.sex) != 1
    or count(distinct year(people.birth_date)) != 1
    or count(distinct members.index_date) != 1
    or count_if(members.is_case) != 1
