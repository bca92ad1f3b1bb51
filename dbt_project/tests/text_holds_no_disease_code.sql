{{ config(meta={
    'description': 'No code that gives the disease away is in the text of a study.',
    'dagster': {'ref': {'name': 'snapshot_terms'}}
}) }}

select terms.study
from {{ ref('snapshot_terms') }} as terms
inner join {{ ref('code_roles') }} as roles
    on terms.study = roles.study and terms.code_id = roles.code_id
