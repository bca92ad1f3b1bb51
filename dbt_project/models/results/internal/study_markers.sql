with markers as (
    select distinct * exclude (code_id) from {{ ref('code_markers') }}
),

patterns as (
    select * from {{ code_patterns(source('settings', 'theme_codes')) }}
)

select
    rules.study,
    markers.*,
    first(patterns.label order by patterns.specificity desc, patterns.label asc) as theme
from markers
cross join {{ source('settings', 'marker_rules') }} as rules
left join patterns
    on
        rules.study = patterns.study
        and patterns.vocabulary in (markers.vocabulary, 'description')
        and if(
            patterns.vocabulary = 'description', lower(markers.description), markers.marker
        ) glob patterns.pattern
group by all
