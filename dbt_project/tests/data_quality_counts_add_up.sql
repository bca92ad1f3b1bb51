select file
from {{ ref('data_quality') }}
group by file, rows_read
having sum(n_rows) != rows_read
