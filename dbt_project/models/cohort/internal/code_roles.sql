with labelled as (
    select
        study,
        code_id,
        list(label) as labels
    from {{ listed_codes(source('settings', 'disease_codes')) }}
    group by study, code_id
)

select
    study,
    code_id,
    case
        when list_has_all(labels, ['case', 'other_type']) then 'unspecified'
        else list_filter(
            [
                'case', 'other_type', 'unspecified', 'confirms', 'suggests', 'contradicts',
                'implies', 'gives_away'
            ],
            lambda label: list_contains(labels, label)
        )[1]
    end as role
from labelled
where not list_contains(labels, 'ignore')
