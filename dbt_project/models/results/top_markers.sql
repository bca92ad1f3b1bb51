with ranked as (
    select
        *,
        {{ spaced_words('description') }} as words,
        case when vocabulary = 'icd10' then left(marker, 3) end as category,
        row_number() over (
            partition by study, marker_type order by l2_norm desc, vocabulary asc, marker asc
        ) as place
    from {{ ref('correlations') }}
    where l2_norm is not null
    qualify place <= 1000
),

-- Near-duplicates share an ICD-10 category and a theme, or one's name begins with the other's.
distinct_markers as (
    select ranked.*
    from ranked
    anti join ranked as stronger
        on
            ranked.study = stronger.study
            and ranked.marker_type = stronger.marker_type
            and ranked.place > stronger.place
            and ranked.theme is not distinct from stronger.theme
            and (
                ranked.category = stronger.category
                or starts_with(ranked.words, stronger.words)
                or starts_with(stronger.words, ranked.words)
            )
)

select
    markers.study,
    markers.marker_type,
    row_number() over (
        partition by markers.study, markers.marker_type order by markers.place
    ) as rank,
    markers.vocabulary,
    markers.marker,
    markers.description,
    markers.theme,
    markers.r_u1,
    markers.r_u2,
    markers.l2_norm
from distinct_markers as markers
inner join {{ source('settings', 'marker_rules') }} as rules on markers.study = rules.study
qualify rank <= rules.top_markers
order by all
