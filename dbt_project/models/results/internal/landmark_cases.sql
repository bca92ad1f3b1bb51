-- Records often stop some time before the death that ended them. In MEDS they nearly always do.
{% set grace_days = 365 if var('source_format', 'ukb') == 'meds' else 60 %}

with dated as (
    select
        early.study,
        early.person_id,
        early.cluster,
        members.person_key,
        people.death_date,
        {{ add_years('members.index_date', 'rules.landmark_years') }} as landmark_date,
        greatest(landmark_date, people.entry_date) as start_date
    from {{ source('results', 'early_clusters') }} as early
    inner join {{ source('settings', 'outcome_rules') }} as rules
        on early.study = rules.study and early.years_from_index = rules.landmark_years
    inner join {{ ref('members') }} as members
        on early.study = members.study and early.person_id = members.person_id
    inner join {{ ref('people') }} as people on members.person_key = people.person_key
),

-- Later periods do not count: only those who survive a gap come back from it.
observed as (
    select
        dated.*,
        max(periods.observed_to) as observed_to
    from dated
    inner join {{ ref('coverage') }} as coverage
        on
            dated.person_key = coverage.person_key
            and dated.landmark_date between coverage.covered_from and coverage.covered_to
    inner join {{ ref('observation_periods') }} as periods
        on
            dated.person_key = periods.person_key
            and dated.landmark_date
            between coalesce(periods.observed_from, {{ dawn() }}) and periods.observed_to
    where dated.death_date is null or dated.death_date > dated.landmark_date
    group by all
),

extract_end as (
    select max(observed_to) as last_observed from {{ ref('observation_periods') }}
),

judged as (
    select
        observed.*,
        not links.is_linked
        and observed.death_date <= least(
            observed.observed_to + {{ grace_days }}, extract_end.last_observed, links.deaths_end
        ) as is_ended_by_death,
        case
            when links.is_linked then least(links.deaths_end, observed.death_date)
            when is_ended_by_death then observed.death_date
            else least(links.deaths_end, observed.observed_to)
        end as vital_status_to
    from observed
    inner join {{ ref('death_links') }} as links on observed.person_key = links.person_key
    cross join extract_end
)

select * replace (is_ended_by_death is true as is_ended_by_death) from judged
