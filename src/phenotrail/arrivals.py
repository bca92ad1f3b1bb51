"""Noticing that source files have changed, and that they have stopped changing. None is opened."""

import hashlib
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from phenotrail import disk
from phenotrail.errors import UserError
from phenotrail.extract.files import is_data, walk
from phenotrail.settings import Source
from phenotrail.workspace import Workspace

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
    # Folders count too, as only they show when a file was removed.
    for place, path in ((top, path) for top in places for path in (top, *walk(top))):
        with suppress(OSError):  # renamed since it was listed, or for the loader to complain of
            status = path.stat()
            changed_at, everything[path] = max(changed_at, status.st_ctime), disk.state(status)
            if path.is_file() and (path == place or is_data(path, place)):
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


def note_publishing(workspace: Workspace, look: Look) -> None:
    """Some results are about to be from these files, so not all can be from others."""
    if not is_published(workspace, look):
        _note(workspace).unlink(missing_ok=True)


def is_published(workspace: Workspace, look: Look) -> bool:
    return _note(workspace).is_file() and _note(workspace).read_text() == look.state


def _note(workspace: Workspace) -> Path:
    return workspace.private / "published_source"


def _digest(states: dict[Path, str]) -> str:
    return hashlib.sha256(repr(sorted(states.items())).encode()).hexdigest()
