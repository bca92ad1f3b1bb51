"""The files and columns of each source format. What they mean is for dbt's staging models."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from phenotrail.settings import DateOrder, SourceFormat


@dataclass(frozen=True)
class Column:
    name: str
    kind: Literal["text", "verbatim", "date", "date_or_year"] = "text"
    """In `verbatim` columns, `NA` and `NULL` are values rather than gaps."""
    required: bool = True
    header: str = ""
    """A pattern for the lower-case header, where it is not simply `name`."""
    label: str = ""
    """What to call the column in messages, where it is not `name`."""

    @property
    def is_date(self) -> bool:
        return self.kind in ("date", "date_or_year")


@dataclass(frozen=True)
class Table:
    name: str
    columns: tuple[Column, ...]
    required: bool = False
    stem: str | None = ""
    """A pattern for the file name, where it is not `name`; None finds it by its columns."""
    encoding: str = "utf-8"
    date_order: DateOrder | None = None


def _columns(*names: str, required: bool = True) -> tuple[Column, ...]:
    return tuple(Column(name, required=required) for name in names)


def _dates(*names: str, required: bool = True) -> tuple[Column, ...]:
    return tuple(Column(name, "date", required) for name in names)


def _ukb_field(
    name: str, field: int, kind: Literal["text", "date"] = "text", required: bool = False
) -> Column:
    header = rf"{field}-0\.0|f\.{field}\.0\.0|(participant\.)?p{field}(_i0)?"
    return Column(name, kind, required, header, f"{field}-0.0")


def _ukb_table(name: str, *columns: Column, required: bool = False, stem: str | None = "") -> Table:
    eid = Column("eid", header=r"(f\.|participant\.)?eid")
    encoding = "latin-1" if name.startswith("gp_") else "utf-8"
    return Table(name, (eid, *columns), required, stem, encoding, "day-first")


_UKB = (
    _ukb_table(
        "participant",
        _ukb_field("sex", 31, required=True),
        _ukb_field("birth_year", 34, required=True),
        _ukb_field("birth_month", 52),
        _ukb_field("entry_date", 53, "date"),
        _ukb_field("ethnicity", 21000),
        required=True,
        stem=None,
    ),
    _ukb_table("gp_clinical", *_columns("data_provider", "read_2", "read_3"), *_dates("event_dt")),
    _ukb_table(
        "gp_scripts",
        *_columns("read_2", "bnf_code", "dmd_code", "drug_name"),
        *_dates("issue_date"),
        stem="gp_scripts|gp_prescriptions",
    ),
    _ukb_table("gp_registrations", Column("data_provider"), *_dates("reg_date", "deduct_date")),
    _ukb_table(
        "hesin",
        Column("ins_index"),
        *_columns("dsource", "spell_index", required=False),
        *_dates("epistart", "admidate"),
        *_dates("epiend", "disdate", required=False),
    ),
    _ukb_table("hesin_diag", *_columns("ins_index", "diag_icd9", "diag_icd10")),
    _ukb_table("death", *_dates("date_of_death")),
)

_EVENTS = (
    Table(
        "people",
        (
            Column("person_id", "verbatim"),
            Column("sex"),
            Column("birth_date", "date_or_year"),
            Column("ethnicity", required=False),
            *_dates("death_date", "observed_from", "observed_to", "entry_date", required=False),
        ),
        required=True,
    ),
    Table(
        "events",
        (
            Column("person_id", "verbatim"),
            Column("event_date", "date", header="date", label="date"),
            *_columns("source", "vocabulary"),
            Column("code", "verbatim"),
            Column("description", required=False),
        ),
        required=True,
        stem="events.*",
    ),
)

FORMATS: dict[SourceFormat, tuple[Table, ...]] = {"ukb": _UKB, "events": _EVENTS}

# Named after the sheets of UK Biobank's Resource 592, apart from drug_atc. Any format may use them.
LOOKUPS = (
    Table("read_v2_lkp", _columns("read_code", "term_code", "term_description")),
    Table("read_ctv3_lkp", _columns("read_code", "term_description", "description_type")),
    Table("read_v2_drugs_lkp", _columns("read_code", "term_description")),
    Table("icd9_lkp", _columns("icd9", "description_icd9")),
    Table("icd9_icd10", _columns("icd9", "icd10")),
    Table("read_v2_icd10", _columns("read_code", "icd10_code")),
    Table(
        "read_ctv3_icd10",
        _columns(
            "read_code", "icd10_code", "mapping_status", "refine_flag", "element_num", "block_num"
        ),
    ),
    Table("drug_atc", _columns("ingredient", "atc_code")),
)
