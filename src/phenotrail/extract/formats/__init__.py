"""The files of each source format, and those that may come with any of them."""

from phenotrail.extract.formats import cprd, events, meds, mimic, omop, synthea, ukb
from phenotrail.extract.formats.lookups import LOOKUPS
from phenotrail.extract.layouts import Column, Format, Table
from phenotrail.source_formats import SourceFormat

FORMATS: dict[SourceFormat, Format] = {
    "ukb": ukb.FORMAT,
    "events": events.FORMAT,
    "omop": omop.FORMAT,
    "meds": meds.FORMAT,
    "mimic": mimic.FORMAT,
    "synthea": synthea.FORMAT,
    "cprd": cprd.FORMAT,
}

PERSON_HEADER = r"person_id|(f\.)?eid|participant_id|subject_id|patid|patient(_id)?"
COVARIATES = Table(
    "covariates",
    (Column("person_id", "person", header=f"{PERSON_HEADER}|id"),),
    keeps_other_columns=True,
)


def tables_of(source_format: SourceFormat) -> tuple[Table, ...]:
    return (*FORMATS[source_format].tables, COVARIATES, *LOOKUPS)
