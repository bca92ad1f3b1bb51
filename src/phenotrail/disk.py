"""Changing files so that neither a reader nor a power cut finds them half changed."""

import ctypes
import hashlib
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


def flush(place: Path) -> None:
    """Wait until a file, or a folder with all that it holds, is on the disk."""
    for path in [*place.rglob("*"), place] if place.exists() else []:
        flush_entry(path)


def flush_entry(path: Path) -> None:
    """Of a folder, this covers only its list of names."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError:
        if not path.is_dir():  # some network file systems cannot flush a folder
            raise
    finally:
        os.close(descriptor)


@contextmanager
def whole(target: Path) -> Iterator[Path]:
    """A place to write a file or a new folder, which becomes `target` only once it is finished."""
    draft = target.with_name(f".unfinished-{target.name}")
    remove(draft)
    try:
        yield draft
        flush(draft)
        draft.replace(target)
    finally:
        remove(draft)


def swap_in(new: Path, target: Path) -> None:
    """Put the folder `new` in the place of `target`. What was there ends up at or beside `new`."""
    if not target.exists():
        new.replace(target)
    elif not _exchange(new, target):
        remove(old := new.with_name(f"{new.name}.old"))
        target.replace(old)
        new.replace(target)


def remove(*places: Path) -> None:
    for place in places:
        if place.is_dir() and not place.is_symlink():
            shutil.rmtree(place)
        else:
            place.unlink(missing_ok=True)


def state(status: os.stat_result) -> str:
    """Changes when a file does. A copy may keep the modification time, but never the last one."""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def folder_digests(folder: Path) -> dict[str, str]:
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): file_digest(path) for path in files}


def _exchange(one: Path, other: Path) -> bool:
    """Trade two names in one step, if the system can. Python has no call for it."""
    system, first, second = ctypes.CDLL(None), bytes(one), bytes(other)
    if sys.platform == "darwin":
        return not system.renamex_np(first, second, _RENAME_EXCHANGE)
    rename = getattr(system, "renameat2", None)
    return rename is not None and not rename(_AT_FDCWD, first, _AT_FDCWD, second, _RENAME_EXCHANGE)
