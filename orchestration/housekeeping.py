"""Keeping Dagster's history true and short: killed runs are marked failed, and old ones go."""

import uuid
from pathlib import Path

import dagster as dg
from filelock import BaseFileLock, FileLock, Timeout

from phenotrail import disk
from phenotrail.workspace import Workspace

KEPT_RUNS = 50
PROCESS_TAG = ".dagster/phenotrail_process"
"""Names the lock of a run from the command line, which is taken before the run has an id."""
UI = "ui"
UNFINISHED = [
    dg.DagsterRunStatus[name] for name in ("NOT_STARTED", "STARTING", "STARTED", "CANCELING")
]
_FINISHED = [dg.DagsterRunStatus[name] for name in ("SUCCESS", "FAILURE", "CANCELED")]


def sign_of_life(workspace: Workspace, name: str | None = None) -> BaseFileLock:
    """The system frees a lock when its process dies. A process id may be reused after a restart."""
    (folder := workspace.private / "alive").mkdir(exist_ok=True)
    return FileLock(folder / (name or f"run-{uuid.uuid4().hex}"), thread_local=False)


def sign_of_run(workspace: Workspace, run_id: str) -> BaseFileLock:
    return sign_of_life(workspace, f"run-{run_id}")


def tags_for(sign: BaseFileLock) -> dict[str, str]:
    return {PROCESS_TAG: Path(sign.lock_file).name}


def mend(workspace: Workspace, instance: dg.DagsterInstance, from_within: bool = False) -> None:
    """A run that has no lock yet lives as long as the UI does, which it must `from_within` one."""
    for run in instance.get_runs(dg.RunsFilter(statuses=UNFINISHED)):
        own = Path(sign_of_run(workspace, run.run_id).lock_file)
        name = run.tags.get(PROCESS_TAG, own.name if own.exists() else UI)
        if not (name == UI and from_within) and not _is_alive(workspace, name):
            latest = instance.get_run_by_id(run.run_id)  # it may have only just ended
            if latest and not latest.is_finished:
                instance.report_run_failed(latest, "The run's process ended before it finished.")
                instance.event_log_storage.free_concurrency_slots_for_run(run.run_id)


def tidy(workspace: Workspace, instance: dg.DagsterInstance, from_within: bool = False) -> None:
    mend(workspace, instance, from_within)
    home = Path(instance.root_directory)
    for run in instance.get_runs(dg.RunsFilter(statuses=_FINISHED))[KEPT_RUNS:]:
        # Dagster would empty a run's log, but leave its files.
        instance.event_log_storage.delete_events(run.run_id)
        disk.remove(home / "storage" / run.run_id, *home.glob(f"history/runs/{run.run_id}.db*"))
        instance.run_storage.delete_run(run.run_id)
    for path in workspace.private.glob("alive/run-*"):
        if not _is_alive(workspace, path.name):
            path.unlink(missing_ok=True)


def _is_alive(workspace: Workspace, name: str) -> bool:
    try:
        with sign_of_life(workspace, name).acquire(blocking=False):
            return False
    except Timeout:
        return True
