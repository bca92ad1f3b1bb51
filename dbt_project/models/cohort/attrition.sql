with steps (step_number, step, excluded_for) as (
    values
        (1, 'Has a code for the disease', null),
        (2, 'Has GP and hospital records, where required', 'lacks GP or hospital records'),
        (3, 'Has a birth date', 'no birth date'),
        (4, 'Medication does not point to another type', 'medication points to another type'),
        (5, 'Type is clear, or settled by medication', 'type unclear and no medication'),
        (6, 'Has a dated code', 'no dated code'),
        (7, 'Under observation on the index date', 'not under observation'),
        (8, 'Observed for long enough before it', 'too little prior observation'),
        (9, 'Within the age limits', 'outside the age limits'),
        (10, 'Within the calendar limits', 'outside the calendar limits'),
        (11, 'On no exclusion list: the cases', 'on an exclusion list')
),

candidates as (
    select
        eligibility.study,
        steps.step_number as failed_step
    from {{ ref('eligibility') }} as eligibility
    left join steps on eligibility.excluded_for = steps.excluded_for
    where eligibility.has_disease_code
)

select
    rules.study,
    steps.step_number,
    steps.step,
    count(candidates.study) filter (
        where candidates.failed_step is null or candidates.failed_step > steps.step_number
    ) as people,
    count(*) filter (where candidates.failed_step = steps.step_number) as removed
from {{ source('settings', 'cohort_rules') }} as rules
cross join steps
left join candidates on rules.study = candidates.study
group by all
order by all
