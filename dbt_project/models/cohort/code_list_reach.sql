with listed as (
    select distinct
        study,
        vocabulary
    from {{ code_patterns(source('settings', 'disease_codes')) }}
    where label = 'case'
),

reached as (
    select distinct
        listed.study,
        spellings.code_id
    from {{ ref('code_spellings') }} as spellings
    inner join listed on spellings.vocabulary = listed.vocabulary
)

select
    rules.study,
    codes.vocabulary,
    sum(codes.n_rows)::bigint as n_records,
    sum(if(reached.code_id is null, 0, codes.n_rows)) / n_records as reached_share
from {{ ref('code_counts') }} as codes
cross join {{ source('settings', 'cohort_rules') }} as rules
left join reached on rules.study = reached.study and codes.code_id = reached.code_id
where codes.kind in ('diagnosis', 'unknown')
group by rules.study, codes.vocabulary
order by all
