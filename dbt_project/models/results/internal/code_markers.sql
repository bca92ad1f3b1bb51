with markers as (
    select
        codes.code_id,
        if(codes.kind = 'drug', 'drug', 'condition') as marker_type,
        coalesce(targets.target_vocabulary, codes.vocabulary) as vocabulary,
        case
            when targets.target_code is not null then targets.target_code
            -- A BNF code may name only a class, which one drug's name must not label.
            when codes.vocabulary = 'bnf'
                then concat_ws(' ', codes.clean_code, lower(split_part(codes.description, ' ', 1)))
            else codes.clean_code
        end as marker,
        coalesce(targets.target_description, codes.description) as description
    from {{ ref('codes') }} as codes
    left join {{ ref('code_targets') }} as targets on codes.code_id = targets.code_id
    where codes.kind in ('diagnosis', 'drug')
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
