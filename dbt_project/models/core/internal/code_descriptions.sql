with listed as (
    select
        aliases.code_id,
        first(dictionary.description order by aliases.distance, dictionary.description)
            as description
    from {{ ref('code_aliases') }} as aliases
    inner join {{ ref('dictionary') }} as dictionary
        on aliases.vocabulary = dictionary.vocabulary and aliases.clean_code = dictionary.clean_code
    group by aliases.code_id
)

select
    codes.code_id,
    codes.kind,
    coalesce(codes.description, listed.description) as description
from {{ ref('source_codes') }} as codes
left join listed on codes.code_id = listed.code_id
