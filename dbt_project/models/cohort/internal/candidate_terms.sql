with member_terms as (
    select
        members.study,
        terms.person_key,
        terms.event_date,
        terms.code_id,
        terms.same_code_id,
        {{ visit_date_in_study('terms', 'members.index_date') }} as visit_date
    from {{ ref('dated_terms') }} as terms
    inner join {{ ref('members') }} as members on terms.person_key = members.person_key
    semi join {{ ref('coverage') }} as coverage
        on
            terms.person_key = coverage.person_key
            and terms.event_date between coverage.covered_from and coverage.covered_to
    anti join {{ ref('code_roles') }} as roles
        on members.study = roles.study and terms.code_id = roles.code_id
)

select
    member_terms.study,
    member_terms.person_key,
    snapshots.window_start,
    member_terms.visit_date,
    min(member_terms.event_date) as event_date,
    min(member_terms.code_id) as code_id
from member_terms
inner join {{ ref('snapshots') }} as snapshots
    on
        member_terms.study = snapshots.study
        and member_terms.person_key = snapshots.person_key
        and member_terms.visit_date between snapshots.start_date and snapshots.end_date
group by
    member_terms.study, member_terms.person_key, snapshots.window_start, member_terms.visit_date,
    member_terms.same_code_id
