with codes as (
    select * from {{ ref('codes') }}
),

spellings as (
    select
        code_id,
        vocabulary,
        clean_code
    from codes
    union
    select
        code_id,
        target_vocabulary as vocabulary,
        target_code as clean_code
    from {{ ref('code_targets') }}
    union
    select
        code_id,
        'description' as vocabulary,
        lower(description) as clean_code
    from codes
),

patterns as (
    select * from {{ code_patterns(source('settings', 'disease_codes')) }}
),

-- For each spelling the most specific entry decides: C10F8 over C10F. over C10..
matches as (
    select
        patterns.study,
        spellings.code_id,
        patterns.label
    from spellings
    inner join patterns
        on spellings.vocabulary = patterns.vocabulary and spellings.clean_code glob patterns.pattern
    qualify patterns.specificity = max(patterns.specificity) over (
        partition by patterns.study, spellings.code_id, spellings.vocabulary, spellings.clean_code
    )
),

labelled as (
    select
        study,
        code_id,
        list(label) as labels
    from matches
    group by study, code_id
)

select
    study,
    code_id,
    case
        when list_has_all(labels, ['case', 'other_type']) then 'unspecified'
        else list_filter(
            [
                'case', 'other_type', 'unspecified', 'implies', 'suggests', 'confirms',
                'contradicts', 'gives_away'
            ],
            lambda label: list_contains(labels, label)
        )[1]
    end as role
from labelled
where not list_contains(labels, 'ignore')
