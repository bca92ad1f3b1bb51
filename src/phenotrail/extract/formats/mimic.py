"""The hosp module of MIMIC-IV. Its dictionaries are lookups."""

from phenotrail.extract.layouts import Column, Format, Table, columns, optional

_PERSON = Column("subject_id", "person")
_ICD = columns("hadm_id", "icd_code", "icd_version")

FORMAT = Format(
    (
        Table(
            "patients",
            (
                _PERSON,
                *columns("gender", "anchor_age", "anchor_year"),
                *optional("dod", kind="date"),
            ),
            required=True,
        ),
        Table(
            "admissions",
            (
                _PERSON,
                Column("hadm_id"),
                Column("admittime", "date"),
                *optional("dischtime", kind="date"),
                *optional("race"),
            ),
            required=True,
        ),
        Table("diagnoses_icd", (_PERSON, *_ICD), required=True),
        Table("procedures_icd", (_PERSON, *_ICD, *optional("chartdate", kind="date"))),
        Table("prescriptions", (_PERSON, Column("starttime", "date"), Column("drug"))),
        Table(
            "labevents",
            (
                _PERSON,
                Column("itemid"),
                Column("charttime", "date"),
                *optional("valuenum", kind="number"),
                *optional("valueuom"),
            ),
        ),
        Table(
            "omr",
            (_PERSON, Column("chartdate", "date"), *columns("result_name", "result_value")),
        ),
    ),
    folders="hosp/",
)
