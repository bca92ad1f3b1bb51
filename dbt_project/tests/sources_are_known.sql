{{ config(meta={'names_its_rows': true}) }}

select file
from {{ ref('data_quality') }}
where reason = 'unknown source' and n_rows > greatest(5, 0.05 * rows_read)
