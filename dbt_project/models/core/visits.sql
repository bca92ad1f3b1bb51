with rules as (
    select * from {{ source('settings', 'visit_rules') }}
),

record_days as (
    select distinct
        person_key,
        event_date
    from {{ ref('records') }}
),

gaps as (
    select
        *,
        event_date - lag(event_date) over (partition by person_key order by event_date) as gap_days
    from record_days
),

chains as (
    select
        gaps.person_key,
        gaps.event_date,
        rules.max_days,
        max(if(gaps.gap_days < rules.gap_days, null, gaps.event_date)) over (
            partition by gaps.person_key order by gaps.event_date
        ) as chain_start
    from gaps
    cross join rules
),

-- Weekly treatment would otherwise fold years into one visit.
visits as (
    select
        person_key,
        min(event_date) as visit_date,
        max(event_date) as last_date
    from chains
    group by person_key, chain_start, (event_date - chain_start) // max_days
)

select
    people.person_id,
    row_number() over (order by visits.person_key, visits.visit_date) as visit_id,
    visits.visit_date,
    visits.last_date,
    visits.person_key
from visits
inner join {{ ref('people') }} as people on visits.person_key = people.person_key
