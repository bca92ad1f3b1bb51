"""Making a new workspace."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from phenotrail import code_lists
from phenotrail.errors import UserError
from phenotrail.extract.discovery import Extract, find_tables, recognise_format
from phenotrail.settings import SourceFormat
from phenotrail.settings_file import starter_text
from phenotrail.workspace import Workspace


@dataclass(frozen=True)
class Started:
    workspace: Workspace
    source_format: SourceFormat
    extract: Extract


def start_workspace(
    directory: Path, source: Path, source_format: SourceFormat | None = None, disease: str = "t2d"
) -> Started:
    """Check the extract and the code list, and only then write the settings."""
    workspace = Workspace(directory.expanduser().resolve())
    if workspace.settings_file.exists():
        raise UserError(f"{directory} is already a workspace. Edit its phenotrail.toml instead.")
    # Publishing replaces these.
    for path in (workspace.warehouse, workspace.models, workspace.previous):
        if path.exists():
            raise UserError(f"{directory} already has its own {path.name}. Name another folder.")
    source = source.expanduser().resolve()
    source_format = source_format or recognise_format(source)
    extract = find_tables(source, source_format)

    if disease.lower() in code_lists.BUILT_IN_DISEASES:
        study = disease = disease.lower()
    else:
        code_lists.disease_codes(Workspace(Path.cwd()), disease)
        code_list = Path(disease).expanduser().resolve()
        study = re.sub(r"[^a-z0-9]+", "_", code_list.stem.lower()).strip("_")[:63] or "study"
        disease = _as_written(code_list, workspace)
    workspace.root.mkdir(parents=True, exist_ok=True)
    text = starter_text(_as_written(source, workspace), source_format, study, disease)
    workspace.settings_file.write_text(text, encoding="utf-8")
    return Started(workspace, source_format, extract)


def _as_written(path: Path, workspace: Workspace) -> str:
    """What is inside the workspace moves with it."""
    return str(path.relative_to(workspace.root) if path.is_relative_to(workspace.root) else path)
