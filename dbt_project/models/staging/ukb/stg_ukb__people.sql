with deaths as (
    {{ first_deaths(source('raw', 'death'), 'eid', 'date_of_death') }}
),

provider_records as (
    select
        eid,
        data_provider,
        count(*) as n_records
    from {{ source('raw', 'gp_clinical') }}
    where data_provider is not null
    group by all
),

-- Someone who moved takes the provider whose coding habits shaped most of their record.
providers as (
    select
        eid,
        {{ ukb_gp_provider('first(data_provider order by n_records desc, data_provider asc)') }}
            as provider
    from provider_records
    group by eid
),

-- The Research Analysis Platform writes labels where the portal has codes.
participants as (
    select
        *,
        try_cast(ethnicity as integer) as ethnicity_code,
        lower(ethnicity) as label,
        coalesce(try_cast(birth_month as integer), month(try_strptime(birth_month, '%B'))) as month
    from {{ source('raw', 'participant') }}
)

{{ people_columns() }}
union all by name
select
    participants.file_id,
    participants.eid as person_id,
    case try_cast(participants.sex as integer)
        when 0 then 'female'
        when 1 then 'male'
        else participants.sex
    end as sex,
    {{ birth_date('participants.birth_year', 'participants.month') }} as birth_date,
    coalesce(deaths.death_date, participants.death_date) as death_date,
    case
        when participants.ethnicity_code < 1 then null
        when participants.ethnicity_code is not null
            then list_extract(
                ['White', 'Mixed', 'Asian', 'Black', 'Chinese', 'Other'],
                left(participants.ethnicity_code::varchar, 1)::integer
            )
        when regexp_matches(participants.label, 'mixed|white and') then 'Mixed'
        when regexp_matches(participants.label, 'asian|indian|pakistani|bangladeshi') then 'Asian'
        when regexp_matches(participants.label, 'black|caribbean|african') then 'Black'
        when regexp_matches(participants.label, 'white|british|irish') then 'White'
        when participants.label = 'chinese' then 'Chinese'
        when participants.label like 'other%' then 'Other'
    end as ethnicity,
    participants.entry_date,
    providers.provider,
    participants.unreadable_date
from participants
left join deaths on participants.eid = deaths.eid
left join providers on participants.eid = providers.eid
