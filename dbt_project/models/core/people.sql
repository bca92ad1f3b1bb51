with readable as (
    select distinct
        person_id,
        {{ clean_sex('sex') }} as sex,
        birth_date,
        death_date,
        coalesce(ethnicity, 'Unknown') as ethnicity,
        entry_date,
        practice,
        coalesce(provider, practice) as provider
    from {{ staged('people') }}
    where person_id is not null and unreadable_date is null and set_aside_for is null
)

select
    *,
    (row_number() over (order by person_id))::integer as person_key
from readable
order by person_key
