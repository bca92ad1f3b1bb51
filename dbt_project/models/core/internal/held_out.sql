-- A fifth of the people, drawn by their id alone, so that a new extract holds out the same ones.
select
    people.person_key,
    {{ seeded_draw("'held out ' || rules.seed", 'people.person_id') }} % 5 = 0 as is_held_out
from {{ ref('people') }} as people
cross join {{ source('settings', 'holdout_rules') }} as rules
