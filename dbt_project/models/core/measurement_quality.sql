with readings as (
    select
        records.code_id,
        records.unit,
        records.value,
        count(*) as n_records
    from {{ ref('records') }} as records
    inner join {{ ref('codes') }} as codes on records.code_id = codes.code_id
    where codes.measure is not null
    group by all
),

judged as (
    select
        readings.*,
        case
            when readings.value is null then 'no value'
            when count(conversions.code_id) = 0 then 'unknown unit'
            when bool_or(readings.value between conversions.lowest and conversions.highest)
                then 'used'
            else 'implausible, or in an unclear unit'
        end as outcome
    from readings
    left join {{ ref('unit_conversions') }} as conversions
        on
            readings.code_id = conversions.code_id
            and readings.unit is not distinct from conversions.unit
    group by readings.code_id, readings.unit, readings.value, readings.n_records
)

select
    codes.measure,
    judged.outcome,
    sum(judged.n_records)::bigint as n_records
from judged
inner join {{ ref('codes') }} as codes on judged.code_id = codes.code_id
group by all
order by all
