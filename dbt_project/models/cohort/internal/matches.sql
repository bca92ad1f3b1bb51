-- Matching goes in rounds. Each free control offers itself to a random waiting case whose index
-- date it is eligible on, and each case accepts one offer. It ends when no offer can be made.
with recursive candidates as (
    select
        eligibility.study,
        eligibility.person_key,
        eligibility.has_disease_code,
        eligibility.index_date,
        rules.prior_observation_years,
        people.sex || year(people.birth_date) as stratum,
        people.birth_date,
        {{ seeded_draw('rules.seed', 'people.person_id') }} as draw
    from {{ ref('eligibility') }} as eligibility
    inner join {{ ref('people') }} as people on eligibility.person_key = people.person_key
    inner join {{ source('settings', 'cohort_rules') }} as rules on eligibility.study = rules.study
    where eligibility.excluded_for is null
),

controls as (
    select
        candidates.study,
        candidates.stratum,
        candidates.person_key,
        candidates.draw,
        coverage.covered_to as eligible_to,
        greatest(
            {{ add_years('coverage.covered_from', 'candidates.prior_observation_years') }},
            candidates.birth_date
        ) as eligible_from
    from candidates
    inner join {{ ref('coverage') }} as coverage on candidates.person_key = coverage.person_key
    where not candidates.has_disease_code
),

-- Each round holds all the pairs made so far.
rounds as (
    select
        0 as round_number,
        null::varchar as study,
        null::integer as case_key,
        null::integer as control_key
    union all
    (
        with waiting as (
            select
                candidates.*,
                row_number() over (
                    order by candidates.study, candidates.stratum, candidates.index_date, candidates.draw
                ) as place
            from candidates
            anti join rounds
                on candidates.study = rounds.study and candidates.person_key = rounds.case_key
            where candidates.has_disease_code
        ),

        index_days as (
            select
                study,
                stratum,
                index_date,
                min(place) as first_place,
                max(place) as last_place
            from waiting
            group by all
        ),

        this_round as (
            select max(round_number) + 1 as round_number from rounds
        ),

        free_controls as (
            select
                controls.*,
                {{ seeded_draw('this_round.round_number', 'controls.draw') }} as round_draw
            from controls
            cross join this_round
            anti join rounds
                on controls.study = rounds.study and controls.person_key = rounds.control_key
        ),

        -- Cases are in date order, so those within a control's reach are a run of places.
        offers as (
            select
                free_controls.person_key as control_key,
                free_controls.draw,
                earliest.first_place
                + free_controls.round_draw % (latest.last_place - earliest.first_place + 1) as place
            from free_controls
            asof join index_days as earliest
                on
                    free_controls.study = earliest.study
                    and free_controls.stratum = earliest.stratum
                    and free_controls.eligible_from <= earliest.index_date
            asof join index_days as latest
                on
                    free_controls.study = latest.study
                    and free_controls.stratum = latest.stratum
                    and free_controls.eligible_to >= latest.index_date
            where earliest.first_place <= latest.last_place
            -- A control with several spells of observation offers from the latest that it can.
            qualify row_number() over (
                partition by free_controls.study, free_controls.person_key
                order by free_controls.eligible_to desc
            ) = 1
        ),

        accepted as (
            select
                waiting.study,
                waiting.person_key as case_key,
                arg_min(offers.control_key, offers.draw) as control_key
            from offers
            inner join waiting on offers.place = waiting.place
            group by all
        ),

        pairs as (
            select * exclude (round_number) from rounds
            union all
            select * from accepted
        )

        select
            this_round.round_number,
            pairs.*
        from pairs
        cross join this_round
        where exists (select 1 from accepted)
    )
)

select distinct
    study,
    case_key,
    control_key
from rounds
where case_key is not null
