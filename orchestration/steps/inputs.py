"""Bringing the extract's files and the settings into the database."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import polars as pl

from phenotrail import code_lists
from phenotrail.extract.layouts import FORMATS, LOOKUPS
from phenotrail.extract.loading import load_table
from phenotrail.orchestration.step import Metadata, Step, Task
from phenotrail.settings import CohortRules, MarkerRules, SourceFormat

Rows = list[dict[str, Any]]


def loader(source_format: SourceFormat) -> Step:
    names = [table.name for table in (*FORMATS[source_format], *LOOKUPS)]
    writes = tuple(f"raw.{name}" for name in (*names, "icd10", "files"))
    return Step(_load_extract, "load_extract", "Loading the extract", (), writes, _extract_as_read)


def _extract_as_read(task: Task) -> object:
    source = task.settings.source
    return [source.format, source.encoding, source.date_order, task.build.fingerprints]


def _load_extract(task: Task) -> Metadata:
    import simple_icd_10 as icd10

    source, extract = task.settings.source, task.build.extract
    sizes = {table: sum(h.path.stat().st_size for h in extract[table]) for table in extract}
    counts, done = [], 0
    for table, headers in extract.items():
        connection = task.build.connection()
        counts += load_table(connection, table, headers, source.encoding, source.date_order)
        task.progress(done := done + sizes[table], sum(sizes.values()) + 1)
    task.write("raw.files", pl.DataFrame([asdict(count) for count in counts]))

    codes = [code for code in icd10.get_all_codes(False) if icd10.is_category_or_subcategory(code)]
    descriptions = [icd10.get_description(code) for code in codes]
    task.write("raw.icd10", pl.DataFrame({"code": codes, "description": descriptions}))
    return {}


def _settings_table(name: str, rows_of: Callable[[Task], Rows], per_study: bool = True) -> Step:
    def write(task: Task) -> Metadata:
        task.write(f"settings.{name}", pl.DataFrame(rows_of(task)))
        return {}

    return Step(write, name, "", (), (f"settings.{name}",), rows_of, per_study)


def _cohort_rules(task: Task) -> Rows:
    rules = task.study.part(CohortRules)
    if rules["require_gp_and_hospital"] is None:
        rules["require_gp_and_hospital"] = task.settings.source.format == "ukb"
    return [rules | {"seed": task.settings.seed}]


def _listed(codes: list[code_lists.ListedCode]) -> Rows:
    columns = ("label", "vocabulary", "code", "with_children")
    return [dict(zip(columns, code, strict=True)) for code in codes]


SETTINGS_TABLES = [
    _settings_table("censor_dates", lambda t: [t.settings.source.censor_dates.model_dump()], False),
    _settings_table("visit_rules", lambda t: [t.settings.visits.model_dump()], False),
    _settings_table("text_rules", lambda t: [{"kinds": t.settings.text.kinds}], False),
    _settings_table("cohort_rules", _cohort_rules),
    _settings_table(
        "disease_codes",
        lambda t: _listed(code_lists.disease_codes(t.build.workspace, t.study.disease)),
    ),
    _settings_table(
        "theme_codes", lambda t: _listed(code_lists.theme_codes(t.build.workspace, t.study))
    ),
    _settings_table("time_point_rules", lambda t: [{"time_points": t.study.time_points}]),
    _settings_table("marker_rules", lambda t: [t.study.part(MarkerRules)]),
]
