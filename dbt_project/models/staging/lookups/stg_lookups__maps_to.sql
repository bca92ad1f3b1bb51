select
    origins.vocabulary,
    origins.clean_code,
    standards.vocabulary as standard_vocabulary,
    standards.clean_code as standard_code,
    count(distinct standards.concept_id) over (partition by origins.concept_id) as n_standards
from {{ source('raw', 'concept_relationship') }} as links
inner join {{ ref('stg_lookups__concepts') }} as origins on links.concept_id_1 = origins.concept_id
inner join {{ ref('stg_lookups__concepts') }} as standards
    on links.concept_id_2 = standards.concept_id
where
    links.relationship_id = 'Maps to'
    and links.invalid_reason is null
    and links.concept_id_1 != links.concept_id_2
