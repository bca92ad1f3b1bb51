"""The Medical Event Data Standard. Its metadata/codes file is a lookup."""

from phenotrail.extract.layouts import Column, Format, Table, optional

FORMAT = Format(
    (
        Table(
            "data",
            (
                Column("subject_id", "person", header="subject_id|patient_id"),
                Column("time", "date"),
                Column("code", "verbatim"),
                Column("numeric_value", "number", required=False),
                # Flattened copies keep the number here.
                Column("value", "number", required=False),
                *optional("unit"),
            ),
            required=True,
            found_by_columns=True,
        ),
    )
)
