-- Each distinct code is resolved once, and records then carry only its integer id.
with spellings as (
    select distinct
        source,
        vocabulary as given_vocabulary,
        code,
        description as given_description
    from {{ staged('records') }}
    where
        code is not null
        and vocabulary is not null
        and source in ('gp', 'hospital', 'prescription', 'lab')
),

named as (
    select
        *,
        {{ clean_vocabulary('given_vocabulary') }} as vocabulary
    from spellings
)

select
    *,
    {{ clean_code('vocabulary', 'code') }} as clean_code,
    (
        row_number() over (order by source, vocabulary, code, given_description, given_vocabulary)
    )::integer as code_id
from named
