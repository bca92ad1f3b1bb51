with records as not materialized (
    select * from {{ ref('screened_records') }}
),

-- Undated codes and causes of death still say that a person has the disease, though not since when.
evidence as (
    select
        roles.study,
        records.person_key,
        list(distinct roles.role) as roles,
        min(records.event_date) filter (
            where roles.role in ('case', 'unspecified')
            and records.set_aside_for is null
            and not records.is_estimated
            and codes.source != 'death'
        ) as first_code_date
    from records
    inner join {{ ref('code_roles') }} as roles on records.code_id = roles.code_id
    inner join {{ ref('codes') }} as codes on roles.code_id = codes.code_id
    where roles.role != 'gives_away'
    group by roles.study, records.person_key
),

sources as (
    select
        records.person_key,
        bool_or(codes.source = 'gp') and bool_or(codes.source = 'hospital') as has_gp_and_hospital
    from records
    inner join {{ ref('codes') }} as codes on records.code_id = codes.code_id
    where records.set_aside_for is null
    group by records.person_key
),

facts as (
    select
        rules.*,
        people.person_id,
        people.person_key,
        people.birth_date,
        evidence.first_code_date,
        exclusions.excluded_from,
        coalesce(evidence.roles, []) as roles,
        rules.require_gp_and_hospital and sources.has_gp_and_hospital is not true as lacks_a_source
    from {{ ref('people') }} as people
    cross join {{ source('settings', 'cohort_rules') }} as rules
    left join evidence on rules.study = evidence.study and people.person_key = evidence.person_key
    left join sources on people.person_key = sources.person_key
    left join {{ ref('exclusions') }} as exclusions
        on rules.study = exclusions.study and people.person_key = exclusions.person_key
),

judged as (
    select
        facts.*,
        coverage.covered_from,
        'case' in facts.roles
        or ('unspecified' in facts.roles and 'other_type' not in facts.roles) as has_disease_code,
        'other_type' in facts.roles or 'case' not in facts.roles as is_type_unclear
    from facts
    left join {{ ref('coverage') }} as coverage
        on
            facts.person_key = coverage.person_key
            and facts.first_code_date between coverage.covered_from and coverage.covered_to
)

select
    study,
    person_id,
    has_disease_code,
    case when has_disease_code then first_code_date end as index_date,
    case
        when not has_disease_code and len(roles) > 0 then 'related disease'
        when lacks_a_source then 'lacks GP or hospital records'
        when birth_date is null then 'no birth date'
        when not has_disease_code
            then if(excluded_from = {{ dawn() }}, 'on an exclusion list', null)
        when is_type_unclear and 'confirms' not in roles and 'contradicts' in roles
            then 'medication points to another type'
        when is_type_unclear and not list_has_any(roles, ['confirms', 'suggests'])
            then 'type unclear and no medication'
        when first_code_date is null then 'no dated code'
        when covered_from is null then 'not under observation'
        when {{ add_years('covered_from', 'prior_observation_years') }} > first_code_date
            then 'too little prior observation'
        when
            first_code_date < {{ birthday('birth_date', 'min_age') }}
            or first_code_date >= {{ birthday('birth_date', 'max_age + 1') }}
            then 'outside the age limits'
        when first_code_date < index_from or first_code_date > index_to
            then 'outside the calendar limits'
        when excluded_from <= first_code_date then 'on an exclusion list'
    end as excluded_for,
    nullif(excluded_from, {{ dawn() }}) as excluded_from,
    person_key
from judged
order by study, person_key
