-- What drift is measured on. Each condition's share of the cases' records is a measure of its own.
with cases as (
    select
        study,
        count(*) as people,
        avg(follow_up::decimal(9, 4)) as follow_up
    from {{ ref('case_circumstances') }}
    group by study
),

coverage as (
    select
        sum(n_records * described_share) / sum(n_records) as described,
        sum(n_records * mapped_share) / sum(n_records) as mapped
    from {{ ref('code_coverage') }}
    where kind in ('diagnosis', 'unknown')
),

names as (
    select distinct
        condition_id,
        condition_name
    from {{ ref('conditions') }}
)

select
    cases.study,
    unnest(['people', 'coverage', 'coverage', 'coverage']) as area,
    unnest(['cases', 'years of follow-up', 'diagnoses described', 'diagnoses mapped']) as measure,
    unnest([cases.people, cases.follow_up, coverage.described, coverage.mapped])::double as value
from cases
cross join coverage
union all
select
    study,
    'clusters' as area,
    'share of cluster ' || cluster as measure,
    count(*) / sum(count(*)) over (partition by study) as value
from {{ source('results', 'clusters') }}
group by study, cluster
union all
select
    terms.study,
    'condition' as area,
    names.condition_name as measure,
    count(*) / sum(count(*)) over (partition by terms.study) as value
from {{ ref('course_terms') }} as terms
inner join names on terms.condition_id = names.condition_id
inner join {{ ref('members') }} as members
    on terms.study = members.study and terms.person_key = members.person_key and members.is_case
group by terms.study, names.condition_name
