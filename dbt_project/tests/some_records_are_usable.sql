{{ config(meta={'names_its_rows': true, 'dagster': {'ref': {'name': 'data_quality'}}}) }}

with files as (
    select
        file,
        sum(n_rows) as n_rows,
        bool_and(reason in ('unknown person', 'unknown source', 'no code')) as is_useless
    from {{ ref('data_quality') }}
    where reason != 'withdrawn'
    group by file
)

-- A few people may well have no row in a short file, or among the deaths.
select min(files.file) as file
from files
inner join {{ source('raw', 'files') }} as loaded on files.file = loaded.file
group by loaded.table_name
having
    bool_and(files.is_useless)
    and (sum(files.n_rows) > 5 or loaded.table_name = 'events')
    and loaded.table_name not like 'death%'
    and loaded.table_name != 'referral'
