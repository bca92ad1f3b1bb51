with targets as (
    select * from {{ ref('icd10_targets') }}
    union all
    select * from {{ ref('drug_targets') }}
),

ranked as (
    select
        *,
        list_position(['icd10', 'atc', 'ingredient', 'bnf'], target_vocabulary) as preference
    from targets
)

select
    * exclude (preference),
    preference = min(preference) over (partition by code_id) as is_preferred
from ranked
