"""Aggregates that may leave a secure environment, with small counts protected."""

from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from phenotrail.export.rules import Rule, RuleName


@dataclass(frozen=True)
class Exported:
    rule: Rule
    files: list[Path]


def export(
    directory: str | PathLike[str],
    out: str | PathLike[str],
    rule: RuleName | None = None,
    *,
    min_count: int | None = None,
    round_to: int | None = None,
    study: str | None = None,
    show: Callable[[str, float, float], None] = lambda label, done, total: None,
) -> Exported:
    """Write a workspace's reports, tables and figures to `out`, a new or empty folder.

    Left out, `rule` is the setting `export_rule`. `min_count` and `round_to` make it stricter.
    """
    # The command line reads the rules' names at every start.
    from phenotrail.export.writing import write_export
    from phenotrail.settings_file import read_settings
    from phenotrail.workspace import Workspace

    workspace, readers = Workspace.open(directory), "owner"
    if workspace.settings_file.is_file():
        settings = read_settings(workspace.settings_file)
        rule, readers = rule or settings.export_rule, settings.readable_by
    chosen = Rule.named(rule or "default", min_count, round_to)
    return Exported(chosen, write_export(workspace, Path(out), chosen, study, readers, show))
