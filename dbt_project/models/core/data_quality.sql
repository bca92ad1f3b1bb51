with files as (
    select * from {{ source('raw', 'files') }}
),

code_counts as (
    select
        file,
        set_aside_for,
        code_id,
        count(*) as n_rows
    from {{ ref('screened_records') }}
    group by all
),

record_counts as (
    select
        code_counts.file,
        case
            when code_counts.set_aside_for is not null then code_counts.set_aside_for
            when regexp_matches(codes.code, '^\d[.,]\d+E\+\d+$')
                then 'code damaged by a spreadsheet'
            when codes.kind in ('diagnosis', 'drug') and not codes.is_mapped
                then 'no ICD-10 or ATC code'
            when codes.description is null then 'no description'
            else 'kept'
        end as reason,
        sum(code_counts.n_rows) as n_rows
    from code_counts
    left join {{ ref('codes') }} as codes on code_counts.code_id = codes.code_id
    group by all
),

people_counts as (
    select
        file,
        case
            when unreadable_date is not null then 'unreadable date'
            when person_id is null then 'unknown person'
            else 'kept'
        end as reason,
        count(*) as n_rows
    from {{ staged('people') }}
    group by all
),

screened_counts as (
    select * from record_counts
    union all
    select * from people_counts
),

other_files as (
    select files.*
    from files
    anti join screened_counts on files.file = screened_counts.file
),

counts as (
    select * from screened_counts
    union all
    select
        file,
        'kept' as reason,
        rows_loaded - rows_with_unreadable_date as n_rows
    from other_files
    union all
    select
        file,
        'unreadable date' as reason,
        rows_with_unreadable_date as n_rows
    from other_files
    union all
    select
        file,
        'wrong number of fields' as reason,
        rows_malformed as n_rows
    from files
)

select
    counts.file,
    case
        when counts.reason = 'kept' then 'kept'
        when counts.reason in (
            'no ICD-10 or ATC code', 'no description', 'code damaged by a spreadsheet'
        ) then 'unmapped'
        when counts.reason in ('no date', 'placeholder date', 'dated before birth') then 'undated'
        else 'refused'
    end as outcome,
    counts.reason,
    counts.n_rows::bigint as n_rows,
    files.rows_loaded + files.rows_malformed as rows_read
from counts
inner join files on counts.file = files.file
where counts.n_rows > 0
order by all
