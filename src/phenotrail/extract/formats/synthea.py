"""Synthea's CSV export, old and current."""

from phenotrail.extract.layouts import Column, Format, Table, columns, optional


def _clinical(name: str, *own: Column) -> Table:
    return Table(
        name,
        (
            Column("patient", "person"),
            Column("event_date", "date", header="start|date", label="START"),
            Column("code"),
            *optional("description", "encounter", "system"),
            *own,
        ),
        required=name == "conditions",
    )


FORMAT = Format(
    (
        Table(
            "patients",
            (
                Column("id", "person", header="id|patient"),
                Column("birthdate", "date"),
                Column("gender"),
                *optional("deathdate", kind="date"),
                *optional("race"),
            ),
            required=True,
        ),
        Table(
            "encounters",
            (
                *columns("patient", kind="person"),
                Column("id"),
                Column("start_date", "date", header="start|date", label="START"),
                *optional("encounterclass"),
            ),
        ),
        _clinical("conditions"),
        _clinical("medications"),
        _clinical("procedures"),
        _clinical("observations", *optional("value", kind="number"), *optional("units")),
    ),
    folders="csv/",
)
