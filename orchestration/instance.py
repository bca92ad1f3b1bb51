"""A workspace's own Dagster instance, in which the command line and the UI share a history."""

import shutil
from pathlib import Path

import dagster as dg
from filelock import FileLock

from phenotrail import disk
from phenotrail.workspace import Workspace

_CONFIG = Path(__file__).with_name("dagster.yaml")


def dagster_home(workspace: Workspace) -> Path:
    home = workspace.private / "dagster"
    with FileLock(workspace.private / "dagster.lock"):
        if not home.is_dir():
            # Dagster would take databases that were left half made for those of an old release.
            with disk.whole(home) as draft:
                draft.mkdir()
                shutil.copyfile(_CONFIG, draft / _CONFIG.name)
                with dg.DagsterInstance.from_config(str(draft)) as instance:
                    instance.get_runs_count()
        elif not (home / _CONFIG.name).is_file():
            with disk.whole(home / _CONFIG.name) as draft:
                shutil.copyfile(_CONFIG, draft)
    return home
