-- A linked person's death is known up to deaths_end. Anyone else's is known only while they are
-- observed, and no later than deaths_end.
{% set source_format = var('source_format', 'ukb') %}

with people as (
    select * from {{ ref('people') }}
),

ends as (
    select deaths as stated_end from {{ source('settings', 'censor_dates') }}
),

observed as (
    select
        person_key,
        max(observed_to) as last_observed,
        bool_or(source = 'hospital') as has_hospital
    from {{ ref('observation_periods') }}
    group by person_key
),

-- A mistyped year must not prolong everyone's follow-up.
register as (
    {% if source_format == 'cprd' %}
        select max(dod) as last_death from {{ source('raw', 'death_patient') }}
        where dod <= current_date
    {% elif source_format == 'ukb' %}
        select max(death_date) as last_death from people
        where death_date <= current_date
    {% else %}
        select
            max(people.death_date) as last_death,
            bool_or(people.death_date > observed.last_observed + 60) as outlasts_observation
        from people
        left join observed on people.person_key = observed.person_key
    {% endif %}
)

select
    people.person_key,
    {% if source_format == 'ukb' %}
        coalesce(ends.stated_end, register.last_death) is not null as is_linked,
        least(coalesce(ends.stated_end, register.last_death), (
            select min(participants.lost_date)
            from {{ source('raw', 'participant') }} as participants
            where participants.eid = people.person_id
        )) as deaths_end
    {% elif source_format == 'cprd' %}
        observed.has_hospital and register.last_death is not null as is_linked,
        if(is_linked, coalesce(ends.stated_end, register.last_death), null) as deaths_end
    {% elif source_format == 'mimic' %}
        true as is_linked,
        least(ends.stated_end, observed.last_observed + 365) as deaths_end
    {% elif source_format == 'meds' %}
        false as is_linked,
        ends.stated_end as deaths_end
    {% else %}
        -- These formats do not say who is linked, so it takes the user's word and a sign of it.
        ends.stated_end is not null and register.outlasts_observation is true as is_linked,
        coalesce(ends.stated_end, register.last_death) as deaths_end
    {% endif %}
from people
inner join observed on people.person_key = observed.person_key
cross join ends
cross join register
