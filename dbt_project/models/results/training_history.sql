select
    studies.study,
    'encoder' as model,
    null::integer as fold,
    losses.*
from {{ source('fitted', 'encoder_losses') }} as losses
cross join {{ source('settings', 'cohort_rules') }} as studies
union all by name
select distinct
    fine_tuned.study,
    'paper_encoder' as model,
    losses.*
from {{ source('fitted', 'pretraining_losses') }} as losses
cross join {{ source('fitted', 'classifier_checks') }} as fine_tuned
union all by name
select
    *,
    'classifier' as model
from {{ source('fitted', 'classifier_checks') }}
order by all
