with markers as (
    select distinct * exclude (code_id) from {{ ref('code_markers') }}
),

patterns as (
    select * from {{ code_patterns(source('settings', 'theme_codes')) }}
),

-- A study's own themes replace the automatic ones, and are never mixed with them.
automatic as (
    select themes.*
    from {{ source('results', 'themes') }} as themes
    anti join patterns on themes.study = patterns.study
)

select
    rules.study,
    markers.*,
    coalesce(
        first(patterns.label order by patterns.specificity desc, patterns.label asc),
        min(automatic.theme)
    ) as theme
from markers
cross join {{ source('settings', 'marker_rules') }} as rules
left join automatic
    on
        rules.study = automatic.study
        and markers.vocabulary || ' ' || markers.marker = automatic.condition_name
left join patterns
    on
        rules.study = patterns.study
        and patterns.vocabulary in (markers.vocabulary, 'description')
        and if(
            patterns.vocabulary = 'description', lower(markers.description), markers.marker
        ) glob patterns.pattern
group by all
