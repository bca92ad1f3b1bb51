-- Each kind of list is matched by itself, so that neither's narrower entry hides the other's.
with codes as (
    {% for label in ['before', 'ever'] %}
        {% set entries = "(from " ~ source('settings', 'exclusion_codes') ~ " where label = '"
            ~ label ~ "')" %}
        select * from {{ listed_codes(entries) }}
        {{ 'union all' if not loop.last }}
    {% endfor %}
)

-- An undated code may be from any time.
select
    codes.study,
    records.person_key,
    min(
        if(
            codes.label = 'before' and records.set_aside_for is null,
            records.event_date,
            {{ dawn() }}
        )
    ) as excluded_from
from {{ ref('screened_records') }} as records
inner join codes on records.code_id = codes.code_id
group by all
