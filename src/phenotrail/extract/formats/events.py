"""The plain two-file layout, for any data set without its own reader."""

from phenotrail.extract.layouts import Column, Format, Table, columns, optional

_PERSON = Column("person_id", "person")

FORMAT = Format(
    (
        Table(
            "people",
            (
                _PERSON,
                Column("sex"),
                Column("birth_date", "date_or_year"),
                *optional("ethnicity", "practice"),
                *optional("death_date", "observed_from", "observed_to", "entry_date", kind="date"),
            ),
            required=True,
            keeps_other_columns=True,
        ),
        Table(
            "events",
            (
                _PERSON,
                Column("event_date", "date", header="date", label="date"),
                *columns("source", "vocabulary"),
                Column("code", "verbatim"),
                *optional("description", "unit"),
                *optional("value", kind="number"),
            ),
            required=True,
            stem="events[^/]*",
        ),
    )
)
