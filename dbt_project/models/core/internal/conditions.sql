-- Codes that map to the same code are one condition, whichever vocabulary a provider uses.
with named as (
    select
        terms.code_id,
        coalesce(
            min(targets.target_vocabulary || ' ' || targets.target_code),
            min(codes.vocabulary || ' ' || codes.clean_code)
        ) as condition_name,
        coalesce(
            first(targets.target_description order by targets.target_code), min(terms.text)
        ) as wording
    from {{ ref('terms') }} as terms
    inner join {{ ref('codes') }} as codes on terms.code_id = codes.code_id
    left join {{ ref('code_targets') }} as targets
        on terms.code_id = targets.code_id and targets.is_preferred
    group by terms.code_id
)

select
    code_id,
    (dense_rank() over (order by condition_name) - 1)::integer as condition_id,
    condition_name,
    min(wording) over (partition by condition_name) as text
from named
