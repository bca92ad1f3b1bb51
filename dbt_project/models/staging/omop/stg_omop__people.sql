with deaths as (
    {{ first_deaths(source('raw', 'death'), 'person_id', 'death_date') }}
)

{{ people_columns() }}
union all by name
select
    people.file_id,
    people.person_id,
    case try_cast(people.gender_concept_id as integer)
        when 8507 then 'male'
        when 8532 then 'female'
        else people.gender_source_value
    end as sex,
    {{ birth_date('people.year_of_birth', 'people.month_of_birth', 'people.day_of_birth') }}
        as birth_date,
    deaths.death_date,
    case try_cast(people.race_concept_id as integer)
        when 8527 then 'White'
        when 8516 then 'Black'
        when 8515 then 'Asian'
        else people.race_source_value
    end as ethnicity,
    people.care_site_id as practice
from {{ source('raw', 'person') }} as people
left join deaths on people.person_id = deaths.person_id
