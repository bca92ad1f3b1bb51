select
    file_id,
    set_aside_for,
    code_id,
    unit,
    count(*) as n_rows
from {{ ref('screened_records') }}
group by all
