with rules as (
    select * from {{ source('settings', 'visit_rules') }}
),

record_days as (
    select distinct
        person_key,
        event_date
    from {{ ref('records') }}
),

-- Most days are a visit by themselves, and are spared the slower steps below.
edges as (
    select
        days.*,
        coalesce(days.event_date - lag(days.event_date) over by_date >= rules.gap_days, true)
            as opens,
        coalesce(lead(days.event_date) over by_date - days.event_date >= rules.gap_days, true)
            as closes
    from record_days as days
    cross join rules
    window by_date as (partition by days.person_key order by days.event_date)
),

chains as (
    select
        person_key,
        event_date,
        max(if(opens, event_date, null)) over (partition by person_key order by event_date)
            as chain_start
    from edges
    where not (opens and closes)
),

visits as (
    select
        person_key,
        event_date as visit_date,
        event_date as last_date
    from edges
    where opens and closes
    union all
    -- Weekly treatment would otherwise fold years into one visit.
    select
        chains.person_key,
        min(chains.event_date) as visit_date,
        max(chains.event_date) as last_date
    from chains
    cross join rules
    group by
        chains.person_key, chains.chain_start,
        (chains.event_date - chains.chain_start) // rules.max_days
)

select
    people.person_id,
    visits.person_key::bigint * 10000000 + (visits.visit_date - {{ dawn() }}) as visit_id,
    visits.visit_date,
    visits.last_date,
    visits.person_key
from visits
inner join {{ ref('people') }} as people on visits.person_key = people.person_key
