"""A self-contained page and its figures, made from the published tables alone."""

from dataclasses import replace
from pathlib import Path

import duckdb

from phenotrail import access, disk
from phenotrail.errors import UserError
from phenotrail.report import engine, pages
from phenotrail.report.blocks import Section, figures_in
from phenotrail.report.figure import Figure
from phenotrail.report.results import Results
from phenotrail.report.sections import courses, incidence, study_sections, table_sections
from phenotrail.workspace import Workspace

__all__ = [
    "Figure",
    "chosen_study",
    "figures",
    "previews",
    "study_page",
    "table_page",
    "write_report",
]


def study_page(
    connection: duckdb.DuckDBPyConnection, study: str, protection: str | None = None
) -> str:
    """`protection` is a sentence on the rule that has been applied to the connection's tables."""
    results = Results(connection, study)
    return pages.render(
        study_sections(results, with_points=protection is None),
        protection=protection,
        name=study,
        subject="disease trajectories",
        published_at=results.run["published_at"],
    )


def table_page(
    connection: duckdb.DuckDBPyConnection, task: str, protection: str | None = None
) -> str:
    return pages.render(
        table_sections(Results(connection, task)),
        protection=protection,
        name=task,
        subject="outcome subgroups",
        published_at=None,
    )


def figures(connection: duckdb.DuckDBPyConnection, study_or_task: str) -> dict[str, Figure]:
    """The page's figures, in its order. Each name is fit to be a file's."""
    results = Results(connection, study_or_task)
    is_study = results.verdict or results.table("cohort.attrition")
    sections: list[Section] = (
        study_sections(results, with_points=False) if is_study else table_sections(results)
    )
    return {figure.name: figure for section in sections for figure in figures_in(section.blocks)}


def chosen_study(connection: duckdb.DuckDBPyConnection, study: str | None) -> str:
    """The study or task of that name, or else the only one."""
    results = Results(connection, "")
    names = (
        results.rows("select distinct study as name from cohort.attrition order by name")
        or results.rows("select task as name from subgroups.summary")
    ).distinct("name")
    if study in names or (study is None and len(names) == 1):
        return study or names[0]
    if not names:
        raise UserError("There are no results to draw yet. Build them with 'phenotrail run'.")
    raise UserError(f"Name one of the studies: {', '.join(names)}.")


def previews(connection: duckdb.DuckDBPyConnection, study: str) -> dict[str, bytes]:
    """The key figures as small PNGs, by title. They hold no person's point, so may be logged."""
    results = Results(connection, study)
    key = filter(None, (courses.prevalence_figure(results), incidence.outcome_curves(results)))
    try:
        return {
            figure.title: engine.render(replace(figure, panels=figure.panels[:3]).spec, "png")
            for figure in key
        }
    except engine.NoRoom:
        return {}


def write_report(workspace: Workspace, study: str, readable_by: str = "owner") -> Path:
    with workspace.reader() as reader:
        page = study_page(reader, study)
    unfinished = workspace.private / "tmp-report.html"
    unfinished.write_text(page, encoding="utf-8")
    disk.flush(unfinished)
    workspace.reports.mkdir(exist_ok=True)
    access.allow(readable_by, unfinished, workspace.reports)
    return unfinished.replace(workspace.report(study))
