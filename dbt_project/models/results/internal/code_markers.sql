with markers as (
    select
        codes.code_id,
        if(codes.kind = 'drug', 'drug', 'condition') as marker_type,
        coalesce(targets.target_vocabulary, codes.vocabulary) as vocabulary,
        coalesce(targets.target_code, codes.clean_code) as marker,
        -- A BNF class holds many drugs, and one's name must not label it.
        coalesce(
            targets.target_description,
            if(targets.target_vocabulary = 'bnf', 'BNF ' || targets.target_code, codes.description)
        ) as description
    from {{ ref('codes') }} as codes
    left join {{ ref('code_targets') }} as targets
        on codes.code_id = targets.code_id and targets.is_preferred
    where codes.kind in ('diagnosis', 'drug', 'unknown')
    union all by name
    select
        'measurement' as marker_type,
        'measure' as vocabulary,
        marker,
        description
    from {{ source('reference', 'measure_bands') }}
)

select
    code_id,
    (dense_rank() over (order by marker_type, vocabulary, marker))::integer as marker_id,
    marker_type,
    vocabulary,
    marker,
    coalesce(
        min(description) over (partition by marker_type, vocabulary, marker), marker
    ) as description
from markers
