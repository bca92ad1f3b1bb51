"""Bringing the extract's files and the settings into the database."""

import shutil
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import polars as pl

from phenotrail import code_lists
from phenotrail.errors import UserError
from phenotrail.extract.files import DataFile
from phenotrail.extract.formats import tables_of
from phenotrail.extract.loading import FileCounts, Loader, withdrawn_people
from phenotrail.orchestration.step import Metadata, Step, Task
from phenotrail.settings import CohortRules, CourseRules, LeakRules, MarkerRules
from phenotrail.source_formats import SourceFormat

Rows = list[dict[str, Any]]


def loader(source_format: SourceFormat) -> Step:
    names = [table.name for table in tables_of(source_format)]
    writes = tuple(f"raw.{name}" for name in (*names, "files"))
    return Step(_load_extract, "load_extract", "Loading the extract", (), writes, _extract_as_read)


def _extract_as_read(task: Task) -> object:
    source, extract = task.settings.source, task.build.extract
    roles = {table.name: [file.name for file in files] for table, files in extract.tables.items()}
    return [source.format, source.encoding, source.date_order, task.build.fingerprints, roles]


def _load_extract(task: Task) -> Metadata:
    extract, scratch = task.build.extract, task.build.dbt.folder / "scratch"
    shutil.rmtree(scratch, ignore_errors=True)  # a killed run may have left records there
    scratch.mkdir()
    withdrawn = withdrawn_people(extract.withdrawals)
    files = Loader(task.build.connection(), task.settings.source.date_order, withdrawn, scratch)
    done, total = 0, sum(file.path.stat().st_size for file in extract.files) + 1
    for table, parts in extract.tables.items():
        files.start(table)
        for part in parts:
            files.load(table, part)
            task.progress(done := done + part.path.stat().st_size, total)
        files.finish(table)
        if table.person_column:
            _refuse_twins(task, parts, files.counts)
    task.write("raw.files", pl.DataFrame([asdict(counts) for counts in files.counts]))
    if rows_withdrawn := sum(counts.rows_withdrawn for counts in files.counts):
        task.build.drop_derived_tables()
    return {"rows withdrawn": rows_withdrawn}


def _refuse_twins(task: Task, parts: list[DataFile], counts: list[FileCounts]) -> None:
    """A file that was saved twice would double its records."""
    with_rows = {file.file for file in counts if file.rows_loaded}
    first_with: dict[str, str] = {}
    for name in (part.name for part in parts if part.name in with_rows and not part.member):
        if (first := first_with.setdefault(task.build.fingerprints[name], name)) != name:
            raise UserError(f"{first} and {name} are the same file; keep one.")


def settings_table(name: str, rows_of: Callable[[Task], Rows], per_study: bool = True) -> Step:
    def write(task: Task) -> Metadata:
        task.write(f"settings.{name}", pl.DataFrame(rows_of(task)))
        return {}

    return Step(write, name, "", (), (f"settings.{name}",), rows_of, per_study)


def _cohort_rules(task: Task) -> Rows:
    rules = task.study.part(CohortRules)
    if rules["require_gp_and_hospital"] is None:
        rules["require_gp_and_hospital"] = task.settings.source.format == "ukb"
    return [rules | {"seed": task.settings.seed}]


def _disease_codes(task: Task) -> Rows:
    resolve, study = task.build.workspace.resolve, task.study
    return _listed(code_lists.disease_codes(resolve, study.disease, study.categories))


def _listed(codes: list[code_lists.ListedCode]) -> Rows:
    columns = ("label", "vocabulary", "code", "with_children")
    return [dict(zip(columns, code, strict=True)) for code in codes]


SETTINGS_TABLES = [
    settings_table("censor_dates", lambda t: [t.settings.source.censor_dates.model_dump()], False),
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
    settings_table(
        "theme_codes", lambda t: _listed(code_lists.theme_codes(t.build.workspace.resolve, t.study))
    ),
    settings_table("time_point_rules", lambda t: [{"time_points": t.study.time_points}]),
    settings_table("marker_rules", lambda t: [t.study.part(MarkerRules)]),
]
