select distinct
    aliases.code_id,
    ancestors.vocabulary,
    ancestors.clean_code,
    ancestors.concept_name,
    ancestors.concept_class_id
from {{ ref('code_aliases') }} as aliases
inner join {{ ref('stg_lookups__concepts') }} as concepts
    on aliases.vocabulary = concepts.vocabulary and aliases.clean_code = concepts.clean_code
inner join {{ source('raw', 'concept_ancestor') }} as links
    on concepts.concept_id = links.descendant_concept_id
inner join {{ ref('stg_lookups__concepts') }} as ancestors
    on links.ancestor_concept_id = ancestors.concept_id
