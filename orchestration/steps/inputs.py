"""Bringing the settings into the database."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import polars as pl

from phenotrail import code_lists
from phenotrail.orchestration.step import Metadata, Step, Task
from phenotrail.settings import CohortRules, CourseRules, LeakRules, MarkerRules

Rows = list[dict[str, Any]]


def settings_table(
    name: str, rows_of: Callable[[Task], Rows], per_study: bool = True, is_data: bool = False
) -> Step:
    """With `is_data`, a change belongs to a new extract, and keeps the models."""

    def write(task: Task) -> Metadata:
        task.write(f"settings.{name}", pl.DataFrame(rows_of(task)))
        return {}

    table = Step(write, name, "", (), (f"settings.{name}",), lambda task: None, per_study)
    return replace(table, data=rows_of) if is_data else replace(table, uses=rows_of)


def _cohort_rules(task: Task) -> Rows:
    rules = task.study.part(CohortRules)
    if rules["require_gp_and_hospital"] is None:
        rules["require_gp_and_hospital"] = task.settings.source.format == "ukb"
    return [rules | {"seed": task.settings.seed}]


def _disease_codes(task: Task) -> Rows:
    resolve, study = task.build.workspace.resolve, task.study
    return _listed(code_lists.disease_codes(resolve, study.disease, study.categories))


def _theme_codes(task: Task) -> Rows:
    return _listed(code_lists.theme_codes(task.build.workspace.resolve, task.study))


def _renamed_theme_codes(task: Task) -> Rows:
    names = task.study.theme_names
    return [row | {"label": names.get(row["label"], row["label"])} for row in _theme_codes(task)]


def _listed(codes: list[code_lists.ListedCode]) -> Rows:
    columns = ("label", "vocabulary", "code", "with_children")
    return [dict(zip(columns, code, strict=True)) for code in codes]


SETTINGS_TABLES = [
    settings_table(
        "censor_dates", lambda t: [t.settings.source.censor_dates.model_dump()], False, is_data=True
    ),
    settings_table("visit_rules", lambda t: [t.settings.visits.model_dump()], False),
    settings_table("text_rules", lambda t: [{"kinds": t.settings.text.kinds}], False),
    settings_table("holdout_rules", lambda t: [{"seed": t.settings.seed}], False),
    settings_table("cohort_rules", _cohort_rules),
    settings_table("course_rules", lambda t: [t.study.part(CourseRules)]),
    settings_table("disease_codes", _disease_codes),
    settings_table(
        "exclusion_codes",
        lambda t: _listed(code_lists.exclusion_codes(t.build.workspace.resolve, t.study)),
    ),
    settings_table("leak_rules", lambda t: [t.study.part(LeakRules)]),
    replace(
        settings_table("theme_codes", _renamed_theme_codes),
        uses=_theme_codes,
        data=lambda t: t.study.theme_names or None,
    ),
    settings_table("time_point_rules", lambda t: [{"time_points": t.study.time_points}]),
    settings_table("marker_rules", lambda t: [t.study.part(MarkerRules)]),
]
