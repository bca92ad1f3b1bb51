"""Who may read the files that phenotrail writes."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_FOLDER_MODES = {"owner": 0o700, "group": 0o750, "everyone": 0o755}


@contextmanager
def owner_only() -> Iterator[None]:
    """Keep other users out of whatever this process, or a child of it, creates meanwhile."""
    usual = os.umask(0o077)
    try:
        yield
    finally:
        os.umask(usual)


def allow(readers: str, *places: Path) -> None:
    """Give files, and folders with all that they hold, the modes of a `readable_by` setting."""
    for place in places:
        for path in [place, *place.rglob("*")] if place.exists() and not place.is_symlink() else []:
            status = path.lstat()
            # A link leads to something that is not ours, and only an owner can set a mode.
            if stat.S_ISLNK(status.st_mode) or os.geteuid() not in (0, status.st_uid):
                continue
            mode = _FOLDER_MODES[readers] & (0o777 if path.is_dir() else 0o666)
            if status.st_mode & 0o777 != mode:
                path.chmod(mode | status.st_mode & stat.S_ISGID)
