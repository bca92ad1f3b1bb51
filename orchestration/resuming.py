"""What a stopped run leaves in the private folder: checkpoints, and files for other processes."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from phenotrail.errors import UserError
from phenotrail.orchestration.ledger import Part
from phenotrail.orchestration.step import Task

if TYPE_CHECKING:
    from phenotrail.ml.checkpoints import Checkpoint
    from phenotrail.orchestration.build import Build

CHECKPOINTS, CALLS = "checkpoints", "calls"


@contextmanager
def checkpoints(task: Task, key: str, count: int = 1) -> Iterator[list[Checkpoint]]:
    """One for each training of the model `key`. They are deleted if the block finishes."""
    from phenotrail.ml.checkpoints import Checkpoint, DamagedCheckpoint

    clear_leftovers(task.build)
    folder = _folder(task.build, (key, task.study_name))
    folder.mkdir(parents=True, exist_ok=True)
    seconds = task.settings.checkpoint_seconds
    kept = [Checkpoint(folder / f"{index}.safetensors", seconds) for index in range(count)]
    try:
        for checkpoint in kept:  # now, and not after hours spent on the others
            checkpoint.read()
        yield kept
    except DamagedCheckpoint:
        shutil.rmtree(folder, ignore_errors=True)
        raise UserError(
            f"{task.label}: its checkpoint was damaged, and has been deleted. The last results "
            "are unchanged. Run again to train from the start."
        ) from None
    shutil.rmtree(folder)


def clear_leftovers(build: Build) -> None:
    """Delete all that cannot be used any more. No work may be on offer to other processes."""
    shutil.rmtree(build.workspace.private / CALLS, ignore_errors=True)
    for folder in (build.workspace.private / CHECKPOINTS).glob("*"):
        stale = build.graph.stale_parts(folder.name.partition(" ")[0])
        if folder not in (_folder(build, part) for part in stale):
            shutil.rmtree(folder, ignore_errors=True)


def _folder(build: Build, part: Part) -> Path:
    name = " ".join(filter(None, (*part, build.graph.stamp(part))))
    return build.workspace.private / CHECKPOINTS / name
