with windows as (
    select
        study,
        unnest(windows[1:-2]) as window_start,
        unnest(windows[2:]) as window_end
    from {{ source('settings', 'cohort_rules') }}
),

dated as (
    select
        members.study,
        members.person_id,
        windows.window_start,
        windows.window_end,
        greatest(
            {{ add_years('members.index_date', 'windows.window_start') }}, people.birth_date
        ) as start_date,
        {{ add_years('members.index_date', 'windows.window_end') }} - 1 as end_date,
        members.person_key
    from {{ ref('members') }} as members
    inner join windows on members.study = windows.study
    inner join {{ ref('people') }} as people on members.person_key = people.person_key
)

select
    dated.*,
    sum(
        least(dated.end_date, coverage.covered_to)
        - greatest(dated.start_date, coverage.covered_from) + 1
    ) / 365.25 as observed_years
from dated
inner join {{ ref('coverage') }} as coverage
    on
        dated.person_key = coverage.person_key
        and dated.start_date <= coverage.covered_to
        and dated.end_date >= coverage.covered_from
where dated.start_date <= dated.end_date
group by all
order by all
