with listed as (
    select
        measure,
        vocabulary,
        unnest(string_split(codes, ' ')) as code
    from {{ source('reference', 'measure_codes') }}
),

spellings as (
    select
        code_id,
        vocabulary,
        clean_code
    from {{ ref('code_aliases') }}
    union all
    -- An entry with no vocabulary is a name, such as hba1c or the start of "BMI (kg/m2)".
    select
        code_id,
        null as vocabulary,
        regexp_replace(lower(code), ' \(.*', '') as clean_code
    from {{ ref('source_codes') }}
)

select
    spellings.code_id,
    min(listed.measure) as measure
from spellings
inner join listed
    on
        spellings.vocabulary is not distinct from listed.vocabulary
        and replace(spellings.clean_code, ' ', '_') = listed.code
group by spellings.code_id
