"""What became of the extract's records. They are protected as if each were a person."""

import re
from pathlib import PurePosixPath

from phenotrail.export.rules import Rule, ratio
from phenotrail.export.source import Row, Source, Tables, grouped

# A file's name may hold a date or an id. Single digits, as in icd9, are only numbering.
_NUMBER = re.compile(r"(?<!icd)(?<!icd1)\d[\d._-]*\d", re.IGNORECASE)


def record_tables(source: Source, rule: Rule) -> Tables:
    coverage = _with_shares(
        source.rows("core.code_coverage"), rule, "described_share", "mapped_share"
    )
    return {
        "core.data_quality": _data_quality(source, rule),
        "core.code_coverage": [row | {"n_codes": rule.count(row["n_codes"])} for row in coverage],
        "core.measurement_quality": _with_shares(source.rows("core.measurement_quality"), rule),
        "cohort.code_list_reach": _with_shares(
            source.rows("cohort.code_list_reach"), rule, "reached_share"
        ),
    }


def _data_quality(source: Source, rule: Rule) -> list[Row]:
    named = (
        row | {"file": _NUMBER.sub("#", PurePosixPath(row["file"]).name)}
        for row in source.rows("core.data_quality")
    )
    protected = []
    for file, rows in grouped(named, "file").items():
        shown = [
            {"file": file, "outcome": outcome, "reason": reason, "n_rows": n}
            for (outcome, reason), alike in grouped(rows, "outcome", "reason").items()
            if (n := rule.count(sum(row["n_rows"] for row in alike)))
        ]
        protected += [row | {"rows_read": sum(each["n_rows"] for each in shown)} for row in shown]
    return protected


def _with_shares(rows: list[Row], rule: Rule, *shares: str) -> list[Row]:
    """A small count is taken as none, so that full coverage still reads as full."""
    protected = []
    for row in rows:
        if (records := rule.count(row["n_records"])) is None:
            continue
        own = row | {"n_records": records}
        for column in shares:
            part = round(row[column] * row["n_records"])
            inside, outside = rule.count(part) or 0, rule.count(row["n_records"] - part) or 0
            own[column] = ratio(inside, inside + outside)
        protected.append(own)
    return protected
