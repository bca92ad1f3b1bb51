select
    sequences.study,
    sequences.person_id,
    sequences.sequence_id,
    sequences.years_from_index,
    predictions.fold,
    predictions.probability,
    predictions.embedding,
    coordinates.u1,
    coordinates.u2
from {{ source('cohort', 'sequences') }} as sequences
inner join {{ source('fitted', 'predictions') }} as predictions
    on sequences.study = predictions.study and sequences.sequence_id = predictions.sequence_id
inner join {{ source('fitted', 'coordinates') }} as coordinates
    on sequences.study = coordinates.study and sequences.sequence_id = coordinates.sequence_id
order by sequences.study, sequences.sequence_id
