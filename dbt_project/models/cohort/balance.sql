-- A case's controls share one weight, so that uneven ratios do not tip the balance.
with members as (
    select
        *,
        1 / count(*) over (partition by study, match_id, is_case) as weight
    from {{ ref('members') }}
    where is_matched
),

variables as (
    select
        *,
        -- A few cells such as "unknown" do not make a number a category.
        count(number) over by_name >= 0.8 * count(*) over by_name
        and name != 'practice' as is_numeric,
        count(distinct value) over by_name as n_levels
    from {{ ref('person_variables') }}
    where name != 'birth_year'
    window by_name as (partition by name)
),

observed as (
    select
        study,
        person_key,
        sum(if(window_end <= 0, observed_years, 0)) as years_before,
        sum(if(window_end <= 0, 0, observed_years)) as years_after
    from {{ ref('snapshots') }}
    group by all
),

levels as (
    select distinct
        name,
        value as level
    from variables
    where not is_numeric and n_levels <= 30
),

numbers as (
    select
        members.*,
        unnest(['age_at_index', 'observed_years_before', 'observed_years_after']) as variable,
        null::varchar as level,
        unnest([members.age_at_index, observed.years_before, observed.years_after]) as number
    from members
    left join observed
        on members.study = observed.study and members.person_key = observed.person_key
    union all
    select
        members.*,
        variables.name as variable,
        levels.level,
        if(variables.is_numeric, variables.number, (variables.value = levels.level)::integer)
            as number
    from members
    inner join variables on members.person_key = variables.person_key
    left join levels on variables.name = levels.name
),

moments as (
    select
        study,
        variable,
        level,
        is_case,
        count(*) as people,
        sum(weight * number) / sum(weight) as mean,
        greatest(0, sum(weight * number * number) / sum(weight) - mean * mean) as variance
    from numbers
    where isfinite(number)
    group by study, variable, level, is_case
),

sides as (
    select
        study,
        variable,
        level,
        first(mean) filter (where is_case) as cases,
        first(mean) filter (where not is_case) as controls,
        first(people) filter (where is_case) as n_cases,
        first(people) filter (where not is_case) as n_controls,
        sqrt(avg(variance)) as spread
    from moments
    group by all
)

-- Rounding hides the order in which parallel sums were added up.
select
    study,
    variable,
    level,
    round(cases, 4) as cases,
    round(controls, 4) as controls,
    n_cases,
    n_controls,
    round(if(abs(cases - controls) < 1e-9, 0, (cases - controls) / nullif(spread, 0)), 4) + 0
        as standardised_difference
from sides
where level is null or greatest(cases, controls) > 0
order by all
