"""UK Biobank, from the portal or the Research Analysis Platform."""

from phenotrail.extract.layouts import Column, Format, Kind, Table, columns, optional

_EID = Column("eid", "person", header="eid|participant_id")


def _field(
    name: str, field: int, title: str, kind: Kind = "text", required: bool = False
) -> Column:
    header = rf"{field}-0\.0|f\.{field}\.0\.0|p{field}(_i0)?|{title}(_\|_instance_0)?"
    return Column(name, kind, required, header, f"{field}-0.0")


def _table(name: str, *own: Column, stem: str = "") -> Table:
    encoding = "latin-1" if name.startswith("gp_") else "utf-8"
    return Table(name, (_EID, *own), stem=stem, txt_encoding=encoding, date_order="day-first")


FORMAT = Format(
    (
        Table(
            "participant",
            (
                _EID,
                _field("sex", 31, "sex", required=True),
                _field("birth_year", 34, "year_of_birth", required=True),
                _field("birth_month", 52, "month_of_birth"),
                _field("entry_date", 53, "date_of_attending_assessment_centre", "date"),
                _field("lost_date", 191, "date_lost_to_follow-up", "date"),
                _field("ethnicity", 21000, "ethnic_background"),
                _field("death_date", 40000, "date_of_death", "date"),
            ),
            required=True,
            stem="participants?",
            found_by_columns=True,
            date_order="day-first",
        ),
        _table(
            "gp_clinical",
            *columns("data_provider", "read_2", "read_3"),
            Column("event_dt", "date"),
            *optional("value1", "value2", kind="number"),
            *optional("value3"),
        ),
        _table(
            "gp_scripts",
            *columns("read_2", "bnf_code", "dmd_code", "drug_name"),
            Column("issue_date", "date"),
            stem="gp_scripts|gp_prescriptions",
        ),
        _table(
            "gp_registrations",
            Column("data_provider"),
            *columns("reg_date", "deduct_date", kind="date"),
        ),
        _table(
            "hesin",
            Column("ins_index", "number"),
            *optional("dsource"),
            *optional("spell_index", kind="number"),
            *columns("epistart", "admidate", kind="date"),
            *optional("epiend", "disdate", kind="date"),
        ),
        _table("hesin_diag", Column("ins_index", "number"), *columns("diag_icd9", "diag_icd10")),
        _table(
            "hesin_oper",
            Column("ins_index", "number"),
            Column("oper4"),
            *optional("oper3"),
            *optional("opdate", kind="date"),
        ),
        _table("death", Column("date_of_death", "date")),
        _table("death_cause", Column("cause_icd10")),
    ),
    needs_one_of=("gp_clinical", "hesin_diag"),
    companions=(("hesin_diag", "hesin"), ("hesin_oper", "hesin")),
    usual_lookups=("read_v2_lkp", "read_ctv3_lkp"),
    lookups_name="all_lkps_maps_v3.xlsx (UK Biobank's Resource 592)",
)
