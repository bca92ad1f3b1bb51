with cases as (
    select * from {{ ref('landmark_cases') }}
),

matches as (
    select * from {{ ref('outcome_matches') }}
),

periods as (
    select * from {{ ref('observation_periods') }}
),

outcomes as (
    select distinct
        study,
        outcome
    from {{ source('settings', 'outcome_codes') }}
),

-- A list's own sources use its vocabularies; it reaches the others only through a map.
-- Prescriptions and tests with no periods of their own are the GP's.
own_sources as (
    select distinct
        matches.study,
        matches.outcome,
        if(
            matches.source = 'hospital' or matches.source in (select periods.source from periods),
            matches.source,
            'gp'
        ) as source
    from matches
    where matches.source != 'death'
    qualify rank() over (
        partition by matches.study, matches.outcome order by matches.is_in_listed_vocabulary desc
    ) = 1
),

covered as (
    select
        cases.study,
        cases.person_key,
        own_sources.outcome,
        min(periods.observed_to) as covered_to
    from cases
    inner join own_sources on cases.study = own_sources.study
    inner join periods
        on
            cases.person_key = periods.person_key
            and own_sources.source = periods.source
            and cases.landmark_date
            between coalesce(periods.observed_from, {{ dawn() }}) and periods.observed_to
    group by all
    union all
    select
        cases.study,
        cases.person_key,
        outcomes.outcome,
        cases.vital_status_to as covered_to
    from cases
    inner join outcomes on cases.study = outcomes.study
    anti join own_sources
        on outcomes.study = own_sources.study and outcomes.outcome = own_sources.outcome
),

-- An undated code may be from any time.
onsets as (
    select
        matches.study,
        matches.outcome,
        records.person_key,
        min(if(records.set_aside_for is null, records.event_date, {{ dawn() }})) as onset_date
    from {{ ref('screened_records') }} as records
    inner join matches on records.code_id = matches.code_id
    group by all
),

followed as (
    select
        cases.*,
        covered.outcome,
        onsets.onset_date,
        least(
            onsets.onset_date,
            ends.deaths,
            if(
                cases.is_ended_by_death and covered.covered_to = cases.observed_to,
                cases.death_date,
                covered.covered_to
            )
        ) as end_date
    from cases
    inner join covered on cases.study = covered.study and cases.person_key = covered.person_key
    left join onsets
        on
            covered.study = onsets.study
            and covered.outcome = onsets.outcome
            and covered.person_key = onsets.person_key
    cross join {{ source('settings', 'censor_dates') }} as ends
    union all by name
    select
        *,
        'death' as outcome,
        death_date as onset_date,
        vital_status_to as end_date
    from cases
)

select
    study,
    person_id,
    outcome,
    cluster,
    landmark_date,
    start_date,
    end_date,
    {{ years_between('landmark_date', 'start_date') }} as start_years,
    {{ years_between('landmark_date', 'end_date') }} as end_years,
    case end_date when onset_date then 'event' when death_date then 'death' else 'censored' end
        as status
from followed
-- This also leaves out whoever had the outcome by the landmark, or by their entry.
where end_date > start_date
order by study, outcome, person_id
