with people as (
    select
        person_id,
        other_columns
    from {{ source('raw', 'covariates') }}
    {% if var('source_format', 'ukb') == 'events' %}
        union all
        select
            person_id,
            other_columns
        from {{ source('raw', 'people') }}
    {% endif %}
)

select
    person_id,
    unnest(map_keys(other_columns)) as name,
    unnest(map_values(other_columns)) as value
from people
