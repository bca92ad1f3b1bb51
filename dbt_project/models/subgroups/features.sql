-- Covariates have no dates, so they could be from after the landmark, and are not among these.
with cases as (
    select
        members.study,
        members.person_id,
        members.person_key,
        members.age_at_index + rules.landmark_years as age,
        {{ add_years('members.index_date', 'rules.landmark_years') }} as landmark_date
    from {{ ref('members') }} as members
    inner join {{ source('settings', 'outcome_rules') }} as rules on members.study = rules.study
    where members.is_case
),

demographics as (
    select
        cases.study,
        cases.person_id,
        'demographic' as kind,
        unnest(['age', 'sex', 'ethnicity']) as feature,
        unnest([round(cases.age, 2), null, null]) as number,
        unnest([null, people.sex, people.ethnicity]) as text
    from cases
    inner join {{ ref('people') }} as people on cases.person_key = people.person_key
),

described as (
    select distinct * exclude (code_id) from {{ ref('code_markers') }}
),

markers as (
    select distinct
        cases.study,
        cases.person_id,
        described.marker_type as kind,
        described.description || ' (' || described.marker || ')' as feature,
        1 as number,
        null as text
    from cases
    inner join {{ ref('case_markers') }} as recorded
        on
            cases.study = recorded.study
            and cases.person_key = recorded.person_key
            and cases.landmark_date >= recorded.event_date
    inner join described on recorded.marker_id = described.marker_id
    where described.marker_type != 'measurement'
),

measurements as (
    select
        cases.study,
        cases.person_id,
        'measurement' as kind,
        measured.measure as feature,
        arg_max(measured.value, (measured.event_date, measured.value)) as number,
        null as text
    from cases
    inner join {{ ref('measurements') }} as measured
        on cases.person_key = measured.person_key and cases.landmark_date >= measured.event_date
    group by all
)

select * from demographics
union all
select * from markers
union all
select * from measurements
order by all
