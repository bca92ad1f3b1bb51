with records as not materialized (
    {% for table, kind in [
        ('condition_occurrence', 'diagnosis'), ('procedure_occurrence', 'procedure'),
        ('drug_exposure', 'drug'), ('measurement', 'other'), ('observation', 'other'),
    ] %}
        select
            *,
            '{{ kind }}' as kind
        from {{ source('raw', table) }}
        {{ 'union all by name' if not loop.last }}
    {% endfor %}
),

concepts as (
    select distinct on (concept_id) * from {{ source('raw', 'concept') }}
    where concept_id != '0'
    order by concept_id, file_id
),

spellings as (
    select distinct
        kind,
        concept_id,
        source_concept_id,
        source_value
    from records
),

real_codes as (
    select
        code,
        bool_or(vocabulary = 'icd9') as is_icd9,
        bool_or(vocabulary in ('icd10', 'icd10cm')) as is_icd10
    from {{ source('reference', 'icd') }}
    group by code
),

-- Without the vocabulary tables, a condition's source value must speak for itself. E800 is a code
-- in both ICD versions, but ICD-9-CM's concept ids begin with 448. C1097 is in neither.
shaped as (
    select
        spellings.*,
        case
            when spellings.kind != 'diagnosis' then null
            when regexp_full_match(spellings.source_value, '[1-9]\d{5,17}') then 'snomed'
            when regexp_full_match(spellings.source_value, '([EV]?\d{3}|V\d\d)\.\d\d?')
                then 'icd9'
            when spellings.source_concept_id like '448_____' then 'icd9'
            when real_codes.is_icd9 and not real_codes.is_icd10 then 'icd9'
            when real_codes.is_icd10 and not real_codes.is_icd9 then 'icd10cm'
            when
                regexp_full_match(spellings.source_value, '[A-Z]\d[\dA-Z](\.?[\dA-Z]{1,4})?')
                and (spellings.source_concept_id != '0' or contains(spellings.source_value, '.'))
                then 'icd10cm'
        end as likely_vocabulary
    from spellings
    left join real_codes on replace(spellings.source_value, '.', '') = real_codes.code
),

codes as (
    select
        shaped.*,
        coalesce(own.concept_name, standard.concept_name) as description,
        coalesce(
            own.vocabulary_id,
            standard.vocabulary_id,
            shaped.likely_vocabulary,
            if(shaped.concept_id != '0', 'omop', 'source_value')
        ) as vocabulary,
        coalesce(
            own.concept_code,
            standard.concept_code,
            if(shaped.likely_vocabulary is null, nullif(shaped.concept_id, '0'), null),
            shaped.source_value
        ) as code,
        shaped.concept_id in ('4167217', '4210989', '4051255')
        or standard.concept_name ilike 'family history%' as is_family_history
    from shaped
    left join concepts as own on shaped.source_concept_id = own.concept_id
    left join concepts as standard on shaped.concept_id = standard.concept_id
),

-- Inpatient concepts come first, then emergency, observation and hospital outpatient ones.
hospital_visits as (
    select
        visit_occurrence_id,
        min(visit_start_date) filter (where visit_concept_id in ('9201', '262', '8717'))
            as admission_date
    from {{ source('raw', 'visit_occurrence') }}
    where visit_concept_id in ('9201', '262', '8717', '9203', '8870', '581385', '8756', '8883')
    group by visit_occurrence_id
)

{{ record_columns() }}
union all by name
select
    records.file_id,
    records.person_id,
    {{ date_and_source('records', 'hospital_visits', 'visit_occurrence_id') }},
    records.kind,
    codes.vocabulary,
    codes.code,
    codes.description,
    'omop' as other_vocabulary,
    nullif(records.concept_id, '0') as other_code,
    records.value_as_number as value,
    coalesce(units.concept_code, records.unit_source_value) as unit,
    records.unreadable_date,
    if(codes.is_family_history, 'family history', null) as set_aside_for
from records
inner join codes
    on
        records.kind = codes.kind
        and records.concept_id is not distinct from codes.concept_id
        and records.source_concept_id is not distinct from codes.source_concept_id
        and records.source_value is not distinct from codes.source_value
left join hospital_visits on records.visit_occurrence_id = hospital_visits.visit_occurrence_id
left join concepts as units on records.unit_concept_id = units.concept_id
