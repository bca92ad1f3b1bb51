{{ people_columns() }}
union all by name
select
    records.subject_id as person_id,
    case min(codes.fact_value) filter (where codes.fact = 'sex')
        when '8507' then 'male'
        when '8532' then 'female'
        else min(codes.fact_value) filter (where codes.fact = 'sex')
    end as sex,
    min(records.time) filter (where codes.fact = 'birth') as birth_date,
    min(records.time) filter (where codes.fact = 'death') as death_date,
    arg_max(codes.fact_value, (codes.fact, codes.fact_value)) filter (
        where codes.fact in ('race', 'ethnicity')
    ) as ethnicity
from {{ source('raw', 'data') }} as records
left join {{ ref('stg_meds__codes') }} as codes on records.code = codes.given_code
group by records.subject_id
