with records as (
    select
        records.file,
        records.source,
        records.unreadable_date,
        people.person_key,
        people.birth_date,
        codes.code_id,
        -- UK Biobank's coding 819, which also survives in files converted from it.
        records.event_date in (date '1902-02-02', date '1903-03-03') as is_estimated,
        records.event_date in (
            date '1900-01-01', date '1901-01-01', date '1909-09-09', date '2037-07-07',
            date '9999-12-31'
        ) as is_placeholder,
        case records.event_date
            when date '1902-02-02' then people.birth_date
            when date '1903-03-03'
                then least(people.birth_date + 182, make_date(year(people.birth_date), 12, 31))
            else records.event_date
        end as event_date
    from {{ staged('records') }} as records
    left join {{ ref('people') }} as people on records.person_id = people.person_id
    left join {{ ref('source_codes') }} as codes
        on
            records.source = codes.source
            and records.vocabulary = codes.given_vocabulary
            and records.code = codes.code
            and records.description = codes.given_description
)

select
    file,
    person_key,
    code_id,
    event_date,
    is_estimated,
    case
        when person_key is null then 'unknown person'
        when code_id is null
            then if(
                source in ('gp', 'hospital', 'prescription', 'lab'), 'no code', 'unknown source'
            )
        when unreadable_date is not null then 'unreadable date'
        when event_date is null then 'no date'
        when is_placeholder then 'placeholder date'
        when year(event_date) < year(birth_date) then 'dated before birth'
    end as set_aside_for
from records
