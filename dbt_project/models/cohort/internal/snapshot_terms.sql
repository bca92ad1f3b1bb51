{{ config(materialized='replaced_view') }}

select terms.*
from {{ ref('candidate_terms') }} as terms
anti join {{ ref('leaks') }} as leaks
    on terms.study = leaks.study and terms.code_id = leaks.code_id and leaks.is_withheld
