{{ config(materialized='replaced_table') }}

with concepts as (
    select
        *,
        {{ clean_vocabulary('vocabulary_id') }} as vocabulary
    from {{ source('raw', 'concept') }}
    where concept_id != '0'
)

select
    concept_id,
    vocabulary,
    {{ clean_code('vocabulary', 'concept_code') }} as clean_code,
    concept_name,
    concept_class_id
from concepts
