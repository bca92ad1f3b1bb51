with staged as (
    select
        *,
        hash({{ spelling() }}) as spelling_hash
    from {{ staged('records') }}
),

records as (
    select
        staged.file_id,
        staged.source,
        staged.value,
        staged.unit,
        staged.unreadable_date,
        staged.set_aside_for,
        people.person_key,
        people.birth_date,
        codes.code_id,
        -- UK Biobank's coding 819, which also survives in files converted from it.
        staged.event_date in (date '1902-02-02', date '1903-03-03') as is_estimated,
        staged.event_date in (
            date '1900-01-01', date '1901-01-01', date '1909-09-09', date '2037-07-07',
            date '9999-12-31'
        ) as is_placeholder,
        case staged.event_date
            when date '1902-02-02' then people.birth_date
            when date '1903-03-03'
                then least(people.birth_date + 182, make_date(year(people.birth_date), 12, 31))
            else staged.event_date
        end as event_date
    from staged
    left join {{ ref('people') }} as people on staged.person_id = people.person_id
    left join {{ ref('source_codes') }} as codes on staged.spelling_hash = codes.spelling_hash
)

select
    file_id,
    person_key,
    -- An undated code still says something of its person. A relative's does not.
    if(set_aside_for is null, code_id, null) as code_id,
    event_date,
    is_estimated,
    value,
    unit,
    case
        when person_key is null then 'unknown person'
        when set_aside_for is not null then set_aside_for
        when code_id is null
            then if(source in {{ known_sources() }}, 'no code', 'unknown source')
        when unreadable_date is not null then 'unreadable date'
        when event_date is null then 'no date'
        when is_placeholder then 'placeholder date'
        when event_date < birth_date and year(event_date) < year(birth_date)
            then 'dated before birth'
    end as set_aside_for
from records
