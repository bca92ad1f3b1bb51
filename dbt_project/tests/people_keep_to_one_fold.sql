select study
from {{ ref('embeddings') }}
group by study, person_id
having count(distinct fold) > 1
