with registrations as (
    select
        eid,
        data_provider,
        reg_date,
        deduct_date
    from {{ source('raw', 'gp_registrations') }}
    where unreadable_date is null
),

gp_providers as (
    select distinct
        eid,
        data_provider
    from {{ source('raw', 'gp_clinical') }}
),

gp_spells as (
    select * from registrations
    union all by name
    select gp_providers.*
    from gp_providers
    anti join registrations on gp_providers.eid = registrations.eid
),

hospital_providers as (
    select distinct
        eid,
        upper(dsource) as dsource
    from {{ source('raw', 'hesin') }}
)

select
    gp_spells.eid as person_id,
    'gp' as source,
    -- Coding 819: the placeholders for "no date" and "before birth" say nothing of the start.
    case when gp_spells.reg_date > date '1901-01-01' then gp_spells.reg_date end as observed_from,
    least(
        gp_spells.deduct_date,
        case try_cast(gp_spells.data_provider as integer)
            when 1 then ends.gp_england_vision
            when 2 then ends.gp_scotland
            when 4 then ends.gp_wales
            else ends.gp_england_tpp
        end
    ) as observed_to
from gp_spells
cross join {{ source('settings', 'censor_dates') }} as ends

union all

select
    hospital_providers.eid as person_id,
    'hospital' as source,
    null::date as observed_from,
    case hospital_providers.dsource
        when 'SMR' then ends.hospital_scotland
        when 'PEDW' then ends.hospital_wales
        else ends.hospital_england
    end as observed_to
from hospital_providers
cross join {{ source('settings', 'censor_dates') }} as ends
