{{ config(meta={'dagster': {'ref': {'name': 'snapshot_terms'}}}) }}

select terms.study
from {{ ref('snapshot_terms') }} as terms
inner join {{ ref('code_roles') }} as roles
    on terms.study = roles.study and terms.code_id = roles.code_id
