{{ config(meta={'dagster': {'ref': {'name': 'members'}}}) }}

select members.study
from {{ ref('members') }} as members
inner join {{ ref('strata') }} as strata
    on members.study = strata.study and members.person_key = strata.person_key
group by members.study, members.match_id
having
    count(distinct strata.stratum) != 1
    or count(distinct members.index_date) != 1
    or count_if(members.is_case) != 1
