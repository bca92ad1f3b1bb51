{{ config(meta={'description': 'Every row read from a file is counted exactly once.'}) }}

select file
from {{ ref('data_quality') }}
group by file, rows_read
having sum(n_rows) != rows_read
