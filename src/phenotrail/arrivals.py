"""Noticing that source files have changed, and that they have stopped changing. None is opened."""

import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from phenotrail.errors import UserError
from phenotrail.extract.files import MAX_DEPTH
from phenotrail.settings import Source
from phenotrail.workspace import Workspace

_DATA_ENDINGS = (".csv", ".tsv", ".txt", ".tab", ".gz", ".parquet", ".xlsx", ".zip")
_MOST_SECONDS_BETWEEN_LOOKS = 5


class StillArriving(UserError):
    """The source changed while a run was reading it."""


@dataclass(frozen=True)
class Look:
    files: dict[Path, str]
    """The state of each file that a run might read."""
    activity: str
    """Also changes with other files, such as those that rsync or a browser is still filling."""
    changed_at: float

    @property
    def state(self) -> str:
        return _digest(self.files)


def look_at(workspace: Workspace, source: Source) -> Look:
    named = [source.path, source.covariates, *source.lookups, *source.withdrawals]
    places = [workspace.resolve(path) for path in named if path]
    files, everything, changed_at = {}, {}, 0.0
    for path in (path for place in places for path in _under(place)):
        with suppress(OSError):  # renamed since it was listed, or for the loader to complain of
            status = path.stat()
            # A copy may keep the original's modification time, but never this one.
            changed_at = max(changed_at, status.st_ctime)
            everything[path] = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
            is_data = path.name.lower().endswith(_DATA_ENDINGS) and not path.name.startswith(".")
            if (is_data or path in places) and path.is_file():
                files[path] = everything[path]
    return Look(files, _digest(everything), changed_at)


def wait_until_quiet(workspace: Workspace, source: Source, seconds: float) -> None:
    activity, since = "", 0.0
    while True:
        look = look_at(workspace, source)
        if look.activity != activity:
            activity, since = look.activity, time.monotonic()
        # Watching bounds the wait where a file server's clock is ahead of ours.
        quiet = max(time.time() - look.changed_at, time.monotonic() - since)
        if quiet >= seconds:
            return
        time.sleep(min(seconds - quiet, _MOST_SECONDS_BETWEEN_LOOKS))


def note_published(workspace: Workspace, look: Look) -> None:
    """Record that every result is up to date with these files."""
    _note(workspace).write_text(look.state)


def is_published(workspace: Workspace, look: Look) -> bool:
    return _note(workspace).is_file() and _note(workspace).read_text() == look.state


def _note(workspace: Workspace) -> Path:
    return workspace.private / "published_source"


def _under(place: Path) -> Iterator[Path]:
    """Folders too, as only they show when a file was removed."""
    yield place
    for parent, folders, names in os.walk(place, followlinks=True):
        is_deepest = len(Path(parent).relative_to(place).parts) >= MAX_DEPTH
        folders[:] = [name for name in folders if not (is_deepest or name.startswith("."))]
        yield from (Path(parent, name) for name in (*folders, *names))


def _digest(states: dict[Path, str]) -> str:
    return hashlib.sha256(repr(sorted(states.items())).encode()).hexdigest()
