with scored as (
    select
        predictions.study,
        predictions.fold,
        members.is_case,
        predictions.probability > 0.5 as is_called,
        -- Tied probabilities share their mean rank.
        (rank() over by_probability + count(*) over by_probability) / 2 as mid_rank
    from {{ source('fitted', 'predictions') }} as predictions
    inner join {{ source('cohort', 'sequences') }} as sequences
        on predictions.study = sequences.study and predictions.sequence_id = sequences.sequence_id
    inner join {{ ref('members') }} as members
        on sequences.study = members.study and sequences.person_id = members.person_id
    window by_probability as (
        partition by predictions.study, predictions.fold order by predictions.probability
    )
),

counted as (
    select
        study,
        fold,
        count_if(is_case) as cases,
        count_if(not is_case) as controls,
        count_if(is_called) as called,
        count_if(is_case and is_called) as hits,
        sum(mid_rank) filter (where is_case) as case_ranks
    from scored
    group by study, fold
)

select
    study,
    'classifier' as model,
    fold,
    unnest(['recall', 'precision', 'auroc', 'case_share']) as metric,
    unnest([
        hits / nullif(cases, 0),
        hits / nullif(called, 0),
        (case_ranks - cases * (cases + 1) / 2) / nullif(cases * controls, 0),
        cases / (cases + controls)
    ]) as value
from counted
order by all
