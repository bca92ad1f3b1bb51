select
    codes.code_id,
    -- The same code from two sources, or in two spellings, is still one code in a visit.
    min(codes.code_id) over (partition by codes.vocabulary, codes.clean_code) as same_code_id,
    coalesce(codes.description, codes.clean_code) as text
from {{ ref('codes') }} as codes
cross join {{ source('settings', 'text_rules') }} as rules
where list_contains(rules.kinds, codes.kind)
