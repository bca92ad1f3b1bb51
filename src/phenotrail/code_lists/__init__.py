"""Disease definitions and clinical themes: the built-in ones, and users' own files."""

from __future__ import annotations

from pathlib import Path

import duckdb

from phenotrail import database
from phenotrail.errors import UserError
from phenotrail.extract.headers import read_header
from phenotrail.extract.layouts import Column, Table
from phenotrail.extract.loading import load_table
from phenotrail.settings import Study
from phenotrail.workspace import Workspace

BUILT_IN_DISEASES = ("t2d", "heart_failure", "ckd", "copd")
ROLES = (
    *("case", "unspecified", "other_type", "implies", "gives_away"),
    *("confirms", "suggests", "contradicts", "ignore"),
)

ListedCode = tuple[str, str, str, bool]
"""A role or theme, a vocabulary, a code, and whether the code's children count too."""

_FOLDER = Path(__file__).parent
_CODE = (Column("vocabulary"), Column("code", "verbatim"), Column("children", required=False))
_DISEASE = Table("disease", (Column("role", required=False), *_CODE), required=True)
_THEMES = Table("themes", (Column("theme"), *_CODE), required=True)
_YES_OR_NO = {None: True, "yes": True, "true": True, "no": False, "false": False}


def disease_codes(workspace: Workspace, disease: str) -> list[ListedCode]:
    built_in = disease in BUILT_IN_DISEASES
    path = _FOLDER / f"{disease}.csv" if built_in else workspace.resolve(disease)
    if not path.is_file():
        raise UserError(
            f"The disease '{disease}' is neither built in ({', '.join(BUILT_IN_DISEASES)}) "
            "nor a code list file."
        )
    codes = _read(path, _DISEASE, "lower(coalesce(role, 'case'))")
    roles = {role for role, *_ in codes}
    if not roles <= set(ROLES):
        raise UserError(f"{path.name}: column 'role' takes only {', '.join(ROLES)}.")
    if "case" not in roles:
        raise UserError(f"{path.name} has no code with the role 'case'.")
    return codes


def theme_codes(workspace: Workspace, study: Study) -> list[ListedCode]:
    if study.themes is not None:
        return _read(workspace.resolve(study.themes), _THEMES, "theme")
    return _read(_FOLDER / "t2d_themes.csv", _THEMES, "theme") if study.disease == "t2d" else []


def _read(path: Path, table: Table, label: str) -> list[ListedCode]:
    with database.connect() as connection:
        [counts] = load_table(connection, table, [read_header(path, table)])
        rows = _rows(connection, table, label)
    # One lost line would silently change who is a case.
    if counts.rows_malformed:
        raise UserError(f"{path.name} has a line with more or fewer fields than its header.")
    if any(None in row[:3] for row in rows):
        required = ", ".join(column.name for column in table.columns if column.required)
        raise UserError(f"{path.name}: every line needs {required}.")
    if any(row[3] not in _YES_OR_NO for row in rows):
        raise UserError(f"{path.name}: column 'children' takes yes or no.")
    return [(name, vocabulary, code, _YES_OR_NO[flag]) for name, vocabulary, code, flag in rows]


def _rows(connection: duckdb.DuckDBPyConnection, table: Table, label: str) -> list[tuple]:
    return connection.execute(
        f"select distinct {label}, vocabulary, code, lower(children) "
        f"from raw.{table.name} order by all"
    ).fetchall()
