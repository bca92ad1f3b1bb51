with records as (
    {% for table, kind, vocabulary in [
        ('conditions', 'diagnosis', 'snomed'), ('procedures', 'procedure', 'snomed'),
        ('medications', 'drug', 'rxnorm'), ('observations', 'other', 'loinc'),
    ] %}
        select
            *,
            '{{ kind }}' as kind,
            '{{ vocabulary }}' as usual_vocabulary
        from {{ source('raw', table) }}
        {{ 'union all by name' if not loop.last }}
    {% endfor %}
),

hospital_visits as (
    select
        id,
        min(start_date) filter (where lower(encounterclass) = 'inpatient') as admission_date
    from {{ source('raw', 'encounters') }}
    where lower(encounterclass) in ('inpatient', 'emergency')
    group by id
)

{{ record_columns() }}
union all by name
select
    records.file_id,
    records.patient as person_id,
    {{ date_and_source('records', 'hospital_visits', 'id') }},
    -- Most of the conditions in version 3 are social circumstances or reminders.
    case
        when regexp_matches(
            records.description,
            '(?i)\((situation|person)\)|(employ|labor force|educat|school|criminal|social|housing'
            || '|homeless|transport|military|armed forces|violence|partner|^stress|risk act)'
            || '.*\(finding\)'
        ) and records.kind = 'diagnosis' then 'other'
        else records.kind
    end as kind,
    case
        when records.system ilike '%icd%10%' then 'icd10cm'
        else records.usual_vocabulary
    end as vocabulary,
    records.code,
    records.description,
    records.value,
    records.units as unit,
    records.unreadable_date
from records
left join hospital_visits on records.encounter = hospital_visits.id
