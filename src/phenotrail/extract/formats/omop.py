"""The OMOP common data model, 5.3 and 5.4. Its vocabulary tables are lookups."""

from phenotrail.extract.layouts import Column, Format, Table, columns, optional

_PERSON = Column("person_id", "person")


def _clinical(name: str, domain: str, date: str, *own: Column) -> Table:
    def named(column: str, required: bool) -> Column:
        return Column(column, "text", required, f"{domain}_{column}", f"{domain}_{column}")

    return Table(
        name,
        (
            _PERSON,
            Column("event_date", "date", header=date, label=date),
            named("concept_id", required=True),
            named("source_concept_id", required=False),
            named("source_value", required=False),
            *own,
        ),
    )


_VISIT = optional("visit_occurrence_id")
_VALUE = (
    *optional("value_as_number", kind="number"),
    *optional("unit_concept_id", "unit_source_value"),
)

FORMAT = Format(
    (
        Table(
            "person",
            (
                _PERSON,
                *columns("gender_concept_id", "year_of_birth"),
                *optional("month_of_birth", "day_of_birth", "gender_source_value"),
                *optional("race_concept_id", "race_source_value", "care_site_id"),
            ),
            required=True,
        ),
        Table(
            "observation_period",
            (
                _PERSON,
                Column("observation_period_start_date", "date"),
                Column("observation_period_end_date", "date"),
            ),
        ),
        Table(
            "visit_occurrence",
            (
                _PERSON,
                *columns("visit_occurrence_id", "visit_concept_id"),
                Column("visit_start_date", "date"),
            ),
        ),
        _clinical("condition_occurrence", "condition", "condition_start_date", *_VISIT),
        _clinical("procedure_occurrence", "procedure", "procedure_date", *_VISIT),
        _clinical("drug_exposure", "drug", "drug_exposure_start_date"),
        _clinical("measurement", "measurement", "measurement_date", *_VALUE),
        _clinical("observation", "observation", "observation_date", *_VALUE),
        Table("death", (_PERSON, Column("death_date", "date"))),
    ),
    needs_one_of=("condition_occurrence", "drug_exposure", "measurement"),
    usual_lookups=("concept",),
    lookups_name="the vocabulary table CONCEPT",
)
