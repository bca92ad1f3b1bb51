with points as (
    select
        embeddings.study,
        embeddings.sequence_id,
        embeddings.u1::double as u1,
        embeddings.u2::double as u2
    from {{ ref('embeddings') }} as embeddings
    inner join {{ ref('members') }} as members
        on embeddings.study = members.study and embeddings.person_id = members.person_id
    where members.is_case
),

overall as (
    select
        study,
        count(*) as n_sequences,
        avg(u1) as mean_u1,
        avg(u2) as mean_u2,
        nullif(stddev_pop(u1), 0) as sd_u1,
        nullif(stddev_pop(u2), 0) as sd_u2
    from points
    group by study
),

marked as (
    select
        points.study,
        markers.marker_id,
        count(*) as n_sequences,
        count(distinct markers.person_key) as n_people,
        avg(points.u1) as mean_u1,
        avg(points.u2) as mean_u2
    from {{ ref('sequence_markers') }} as markers
    inner join points on markers.study = points.study and markers.sequence_id = points.sequence_id
    group by all
),

-- Point-biserial r = (mean with the marker - overall mean) / sd * sqrt(n with / n without).
correlated as (
    select
        marked.study,
        marked.marker_id,
        marked.n_people,
        marked.n_sequences,
        sqrt(marked.n_sequences / (overall.n_sequences - marked.n_sequences)) as balance,
        balance * (marked.mean_u1 - overall.mean_u1) / overall.sd_u1 as r_u1,
        balance * (marked.mean_u2 - overall.mean_u2) / overall.sd_u2 as r_u2
    from marked
    inner join overall on marked.study = overall.study
    inner join {{ source('settings', 'marker_rules') }} as rules on marked.study = rules.study
    where marked.n_sequences < overall.n_sequences and marked.n_people >= rules.min_marker_people
)

-- Rounding hides the order in which parallel sums were added up.
select
    markers.study,
    markers.marker_type,
    markers.vocabulary,
    markers.marker,
    markers.description,
    markers.theme,
    round(correlated.r_u1, 6) as r_u1,
    round(correlated.r_u2, 6) as r_u2,
    round(sqrt(correlated.r_u1 ^ 2 + correlated.r_u2 ^ 2), 6) as l2_norm,
    correlated.n_people,
    correlated.n_sequences
from correlated
inner join {{ ref('study_markers') }} as markers
    on correlated.study = markers.study and correlated.marker_id = markers.marker_id
order by markers.study asc, l2_norm desc, markers.marker asc
