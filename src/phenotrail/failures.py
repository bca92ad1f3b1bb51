"""Putting any exception into one line that is safe to log."""

import os
import traceback
from collections.abc import Iterator
from pathlib import Path

import duckdb

from phenotrail.errors import UserError
from phenotrail.ml.dmnn.errors import UnusableTable

DEBUG_VARIABLE = "PHENOTRAIL_DEBUG"
# Each library wraps the system's error in its own, so only the words are common to them.
_NO_ROOM = {
    "No space left": "No space left on the disk",
    "disk is full": "No space left on the disk",
    "quota exceeded": "The disk quota is used up",
    "File too large": "A file has reached the system's limit on size",
    "disk I/O error": "The disk refused a write, and may be full",
}
_SAFE_TO_QUOTE = (
    *(UserError, UnusableTable, FloatingPointError, ImportError),
    *(duckdb.IOException, duckdb.OutOfMemoryException),
)


def is_debugging() -> bool:
    return bool(os.environ.get(DEBUG_VARIABLE))


def causes(error: BaseException) -> Iterator[BaseException]:
    """The error, and those that led to it."""
    seen: set[int] = set()
    link: BaseException | None = error
    while link is not None and id(link) not in seen:
        seen.add(id(link))
        yield link
        link = link.__cause__ or link.__context__


def is_interruption(error: BaseException) -> bool:
    """DuckDB reports Ctrl-C as an error of its own, which may have no cause."""
    return any(
        isinstance(cause, KeyboardInterrupt) or cause.args == ("Query interrupted",)
        for cause in causes(error)
    )


def lack_of_room(text: str) -> str | None:
    for sign, cause in _NO_ROOM.items():
        if sign in text:
            return f"{cause}. Make room and run again; the last results are in place."
    return None


def explained(error: Exception) -> str:
    if no_room := lack_of_room(" ".join(map(str, causes(error)))):
        return no_room
    if isinstance(error, _SAFE_TO_QUOTE):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}." if error.filename else str(error)
    if isinstance(error, MemoryError):
        return "The machine ran out of memory."
    frames = traceback.extract_tb(error.__traceback__)[-1:-6:-1]
    places = ", ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
    return (
        f"Unexpected {type(error).__name__} at {places}. Its text is withheld, as it may quote "
        f"a record; set {DEBUG_VARIABLE}=1 to see it."
    )
