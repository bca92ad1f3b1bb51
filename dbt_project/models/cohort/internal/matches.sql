-- Matching goes in rounds. Each free control offers itself to a random waiting case whose index
-- date it is eligible on, and each case accepts one offer. When no offer can be made, the
-- next slot opens, so that no case gets a second control that another needs for its first.
with recursive candidates as (
    select
        eligibility.study,
        eligibility.person_key,
        eligibility.has_disease_code,
        eligibility.index_date,
        eligibility.excluded_from,
        rules.prior_observation_years,
        rules.controls_per_case,
        rules.min_age,
        rules.max_age,
        strata.stratum,
        people.birth_date,
        people.person_id,
        {{ seeded_draw('rules.seed', 'people.person_id') }} as draw
    from {{ ref('eligibility') }} as eligibility
    inner join {{ ref('people') }} as people on eligibility.person_key = people.person_key
    inner join {{ source('settings', 'cohort_rules') }} as rules on eligibility.study = rules.study
    inner join {{ ref('strata') }} as strata
        on eligibility.study = strata.study and eligibility.person_key = strata.person_key
    where eligibility.excluded_for is null
),

controls as (
    select
        candidates.study,
        candidates.stratum,
        candidates.person_key,
        candidates.person_id,
        candidates.draw,
        least(
            coverage.covered_to,
            candidates.excluded_from - 1,
            {{ birthday('candidates.birth_date', 'candidates.max_age + 1') }} - 1
        ) as eligible_to,
        greatest(
            {{ add_years('coverage.covered_from', 'candidates.prior_observation_years') }},
            {{ birthday('candidates.birth_date', 'coalesce(candidates.min_age, 0)') }}
        ) as eligible_from
    from candidates
    inner join {{ ref('coverage') }} as coverage on candidates.person_key = coverage.person_key
    where not candidates.has_disease_code
),

-- An earlier match holds while it could still be made. The row of nulls gets the rounds going.
held as (
    select
        cases.study,
        cases.person_key as case_key,
        controls.person_key as control_key
    from {{ source('internal', 'earlier_matches') }} as earlier
    inner join candidates as cases
        on earlier.study = cases.study and earlier.case_id = cases.person_id
    inner join controls
        on earlier.study = controls.study and earlier.control_id = controls.person_id
    where
        cases.has_disease_code
        and cases.stratum = controls.stratum
        and cases.index_date between controls.eligible_from and controls.eligible_to
    union
    select
        null as study,
        null as case_key,
        null as control_key
),

-- Each round holds all the pairs made so far.
rounds as (
    select
        0 as round_number,
        1 as slot,
        study,
        case_key,
        control_key
    from held
    union all
    (
        with this_round as (
            select
                max(round_number) + 1 as round_number,
                max(slot) as slot
            from rounds
        ),

        served as (
            select
                study,
                case_key
            from rounds
            group by study, case_key
            having count(*) >= max(slot)
        ),

        waiting as (
            select candidates.*
            from candidates
            cross join this_round
            anti join served
                on candidates.study = served.study and candidates.person_key = served.case_key
            where candidates.has_disease_code and this_round.slot <= candidates.controls_per_case
        ),

        free_controls as (
            select controls.*
            from controls
            anti join rounds
                on controls.study = rounds.study and controls.person_key = rounds.control_key
        ),

        -- Edges: 0 opens a control's reach, 1 is a case's index date, and 2 closes a reach.
        timeline as (
            select
                study,
                stratum,
                person_key,
                draw,
                index_date as edge_date,
                1 as edge
            from waiting
            union all by name
            select
                * exclude (eligible_from),
                unnest([eligible_from, eligible_to]) as edge_date,
                unnest([0, 2]) as edge
            from free_controls
        ),

        -- With the cases numbered in date order, those within a reach are a run of numbers.
        -- DuckDB's ASOF join would say this more directly, but is not reliable in a recursion.
        numbered as (
            select
                *,
                sum((edge = 1)::integer) over (order by study, stratum, edge_date, edge, draw)
                    as cases_so_far
            from timeline
        ),

        reaches as (
            select
                study,
                person_key,
                draw,
                eligible_to,
                max(cases_so_far) filter (where edge = 0) as cases_before,
                max(cases_so_far) filter (where edge = 2) - cases_before as cases_within
            from numbered
            where edge != 1
            group by study, person_key, draw, eligible_to
        ),

        offers as (
            select
                reaches.person_key as control_key,
                reaches.draw,
                reaches.cases_before + 1
                + {{ seeded_draw('this_round.round_number', 'reaches.draw') }}
                % reaches.cases_within as case_number
            from reaches
            cross join this_round
            where reaches.cases_within > 0
            -- A control with several spells of observation offers from the latest that it can.
            qualify row_number() over (
                partition by reaches.study, reaches.person_key order by reaches.eligible_to desc
            ) = 1
        ),

        accepted as (
            select
                numbered.study,
                numbered.person_key as case_key,
                arg_min(offers.control_key, offers.draw) as control_key
            from offers
            inner join numbered on offers.case_number = numbered.cases_so_far and numbered.edge = 1
            group by all
        ),

        pairs as (
            select * exclude (round_number, slot) from rounds
            union all
            select * from accepted
        )

        select
            this_round.round_number,
            this_round.slot + if(exists (select 1 from accepted), 0, 1) as slot,
            pairs.*
        from pairs
        cross join this_round
        where this_round.slot <= (select max(candidates.controls_per_case) from candidates)
    )
)

select distinct
    study,
    case_key,
    control_key
from rounds
where case_key is not null
