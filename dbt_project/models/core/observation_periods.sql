-- Moving between practices takes a few weeks, and is no break in care.
with openings as (
    select
        *,
        coalesce(observed_from - max(observed_to) over earlier > 31, true) as opens_period
    from {{ ref('stated_periods') }}
    where observed_from <= observed_to
    window earlier as (
        partition by person_key, source
        order by observed_from, observed_to
        rows between unbounded preceding and 1 preceding
    )
),

numbered as (
    select
        *,
        sum(opens_period::integer) over (
            partition by person_key, source order by observed_from, observed_to
        ) as period_number
    from openings
)

select
    person_id,
    source,
    nullif(min(observed_from), {{ dawn() }}) as observed_from,
    max(observed_to) as observed_to,
    person_key
from numbered
group by person_id, person_key, source, period_number
order by all
