-- A BNF class holds many ingredients, so there it is the drug's name that maps.
with mappings as (
    select
        codes.*,
        targets.target_vocabulary,
        targets.target_code,
        targets.target_description,
        codes.vocabulary = 'bnf' and length(codes.clean_code) < 15
        and targets.target_vocabulary != 'bnf' as is_by_name
    from {{ ref('codes') }} as codes
    inner join {{ ref('code_targets') }} as targets on codes.code_id = targets.code_id
)

select
    if(is_by_name, 'drug_name', vocabulary) as vocabulary,
    if(is_by_name, description, code) as code,
    target_vocabulary,
    target_code,
    min(target_description) as target_description
from mappings
group by all
order by all
