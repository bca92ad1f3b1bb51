with compared as (
    select
        coalesce(earlier.study, later.study) as study,
        coalesce(earlier.area, later.area) as area,
        coalesce(earlier.measure, later.measure) as measure,
        coalesce(earlier.value, 0) as at_fit,
        coalesce(later.value, 0) as now
    from {{ source('fitted', 'fit_profile') }} as earlier
    full join {{ ref('study_profile') }} as later
        on
            earlier.study = later.study
            and earlier.area = later.area
            and earlier.measure = later.measure
),

measures as (
    select
        *,
        measure in ('cases', 'years of follow-up') as is_relative,
        abs(now - at_fit) / if(is_relative, nullif(at_fit, 0), 1) as change,
        if(is_relative, 0.25, 0.05) as tolerance
    from compared
    where area != 'condition'
    union all by name
    select
        study,
        'codes' as area,
        0 as at_fit,
        unnest(['shift in the mix of conditions', 'records of new conditions']) as measure,
        unnest([sum(abs(now - at_fit)) / 2, sum(if(at_fit = 0, now, 0))]) as change,
        unnest([0.1, 0.02]) as tolerance
    from compared
    where area = 'condition'
    group by study
    union all by name
    select
        studies.study,
        'people' as area,
        'withdrawn' as measure,
        earlier.people as at_fit,
        later.people as now,
        (later.people > 0 and later.lists != earlier.lists)::integer as change,
        0 as tolerance
    from {{ source('settings', 'cohort_rules') }} as studies
    cross join {{ source('fitted', 'fit_withdrawals') }} as earlier
    cross join {{ source('raw', 'withdrawals') }} as later
)

-- Rounding hides the order in which parallel sums were added up.
select
    study,
    area,
    measure,
    round(at_fit, 4) as at_fit,
    round(coalesce(now, change), 4) as now,
    round(change, 4) as change,
    tolerance::double as tolerance,
    coalesce(change > tolerance, false) as calls_for_refit
from measures
order by study, area, measure
