select
    codes.*,
    sum(counts.n_rows)::bigint as n_rows
from {{ ref('record_counts') }} as counts
inner join {{ ref('codes') }} as codes on counts.code_id = codes.code_id
where counts.set_aside_for is null
group by all
