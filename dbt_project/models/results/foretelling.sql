with pairs as (
    select
        early.study,
        early.years_from_index,
        early.cluster as early_cluster,
        clusters.cluster as final_cluster,
        early.confidence
    from {{ source('results', 'early_clusters') }} as early
    inner join {{ source('results', 'clusters') }} as clusters
        on early.study = clusters.study and early.person_id = clusters.person_id
    inner join {{ ref('members') }} as members
        on early.study = members.study and early.person_id = members.person_id
    -- Where the records end by then, the two clusters would agree for lack of anything later.
    semi join {{ ref('coverage') }} as coverage
        on
            members.person_key = coverage.person_key
            and coverage.covered_to
            > {{ add_years('members.index_date', 'early.years_from_index') }}
    where early.is_held_out and early.years_from_index in (0, 2, 5)
),

sizes as (
    select
        study,
        years_from_index,
        final_cluster,
        count(*) as people,
        max(count(*)) over (partition by study, years_from_index) as largest
    from pairs
    group by study, years_from_index, final_cluster
),

agreement as (
    select
        pairs.study,
        pairs.years_from_index,
        count(*) as people,
        count_if(pairs.early_cluster = pairs.final_cluster) / count(*) as accuracy,
        max(own.largest) / count(*) as baseline_accuracy,
        coalesce(sum(foretold.people), 0) / count(*) / count(*) as chance,
        -- A sum of decimals does not depend on the order of its rows.
        avg(pairs.confidence::decimal(18, 12)) as mean_confidence
    from pairs
    inner join sizes as own
        on
            pairs.study = own.study
            and pairs.years_from_index = own.years_from_index
            and pairs.final_cluster = own.final_cluster
    left join sizes as foretold
        on
            pairs.study = foretold.study
            and pairs.years_from_index = foretold.years_from_index
            and pairs.early_cluster = foretold.final_cluster
    group by pairs.study, pairs.years_from_index
)

select
    study,
    years_from_index,
    people,
    accuracy,
    baseline_accuracy,
    (accuracy - chance) / nullif(1 - chance, 0) as kappa,
    mean_confidence
from agreement
order by study, years_from_index
