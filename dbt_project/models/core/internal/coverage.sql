-- Count the sources that are observing as each period opens and closes.
with periods as (
    select * from {{ ref('observation_periods') }}
),

changes as (
    select
        person_key,
        source,
        coalesce(observed_from, {{ dawn() }}) as change_date,
        1 as change
    from periods
    union all
    select
        person_key,
        source,
        observed_to + 1 as change_date,
        -1 as change
    from periods
),

stretches as (
    select
        person_key,
        change_date as covered_from,
        lead(change_date) over by_date - 1 as covered_to,
        sum(sum(change)) over by_date as observing_sources
    from changes
    group by person_key, change_date
    window by_date as (partition by person_key order by change_date)
),

-- A source whose only period ends before it starts covers nothing, and still counts.
source_counts as (
    select
        person_key,
        count(distinct source) as all_sources
    from {{ ref('stated_periods') }}
    group by person_key
)

select
    stretches.person_key,
    stretches.covered_from,
    stretches.covered_to
from stretches
inner join source_counts
    on
        stretches.person_key = source_counts.person_key
        and stretches.observing_sources = source_counts.all_sources
