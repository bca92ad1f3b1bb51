with files as (
    select
        *,
        sum(rows_loaded + rows_malformed + rows_withdrawn) over (partition by file) as rows_read
    from {{ source('raw', 'files') }}
),

record_counts as (
    select
        counts.file_id,
        case
            when counts.set_aside_for is not null then counts.set_aside_for
            when regexp_matches(concat(given.code, ' ', given.other_code), '\b\d[.,]\d+E\+\d')
                then 'code damaged by a spreadsheet'
            when codes.kind in ('diagnosis', 'drug', 'unknown') and not codes.is_mapped
                then 'no mapping'
            when codes.description is null then 'no description'
            else 'kept'
        end as reason,
        counts.n_rows
    from {{ ref('record_counts') }} as counts
    left join {{ ref('codes') }} as codes on counts.code_id = codes.code_id
    left join {{ ref('source_codes') }} as given on counts.code_id = given.code_id
),

people_counts as (
    select
        file_id,
        case
            when unreadable_date is not null then 'unreadable date'
            when person_id is null then 'unknown person'
            else coalesce(set_aside_for, 'kept')
        end as reason,
        count(*) as n_rows
    from {{ staged('people') }}
    group by all
),

covariate_counts as (
    select
        covariates.file_id,
        if(people.person_id is null, 'unknown person', 'kept') as reason,
        count(*) as n_rows
    from {{ source('raw', 'covariates') }} as covariates
    left join {{ ref('people') }} as people on covariates.person_id = people.person_id
    group by all
),

screened_counts as (
    select * from record_counts
    union all
    select * from people_counts
    union all
    select * from covariate_counts
),

other_files as (
    select files.*
    from files
    anti join screened_counts on files.file_id = screened_counts.file_id
),

counts as (
    select * from screened_counts
    union all
    select
        file_id,
        unnest(['kept', 'unreadable date']) as reason,
        unnest([rows_loaded - rows_with_unreadable_date, rows_with_unreadable_date]) as n_rows
    from other_files
    union all
    select
        file_id,
        unnest(['wrong number of fields', 'withdrawn']) as reason,
        unnest([rows_malformed, rows_withdrawn]) as n_rows
    from files
)

select
    files.file,
    case
        when counts.reason in ('kept', 'describes the person') then 'kept'
        when counts.reason in ('no mapping', 'no description', 'code damaged by a spreadsheet')
            then 'unmapped'
        when counts.reason in ('no date', 'placeholder date', 'dated before birth') then 'undated'
        when counts.reason = 'withdrawn' then 'withdrawn'
        else 'refused'
    end as outcome,
    counts.reason,
    sum(counts.n_rows)::bigint as n_rows,
    files.rows_read::bigint as rows_read
from counts
inner join files on counts.file_id = files.file_id
where counts.n_rows > 0
group by all
order by all
