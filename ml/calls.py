"""Work for other processes, handed over in a folder that they share with this one.

The files hold records, and are pickles, so the folder must be private. Whoever offers the work
holds a lock in it. The system frees that if they die, and the other processes then stop too.
"""

from __future__ import annotations

import fcntl
import os
import pickle
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from phenotrail.ml.progress import OnProgress

_POLL_SECONDS = 0.5


@dataclass(frozen=True)
class Calls:
    folder: Path

    @classmethod
    @contextmanager
    def offered(cls, parent: Path, function: object, items: Sequence[object]) -> Iterator[Calls]:
        parent.mkdir(exist_ok=True)
        calls = cls(Path(tempfile.mkdtemp(dir=parent)))
        try:
            with (calls.folder / "wanted").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                calls._write("function", function)
                for index, item in enumerate(items):
                    calls._write(f"{index}.item", item)
                yield calls
        finally:
            shutil.rmtree(calls.folder, ignore_errors=True)

    def __len__(self) -> int:
        return len(list(self.folder.glob("*.item")))

    def question(self, index: int) -> tuple[Any, Any]:
        """The function, and an item."""
        return self._read("function"), self._read(f"{index}.item")

    def reply(self, index: int, outcome: object) -> None:
        """Give a result, or the exception that prevented one."""
        self._write(f"{index}.reply", outcome)

    def has_reply(self, index: int) -> bool:
        return (self.folder / f"{index}.reply").is_file()

    def result(self, index: int) -> Any:
        if isinstance(outcome := self._read(f"{index}.reply"), Exception):
            raise outcome
        return outcome

    def reporter(self, index: int) -> OnProgress:
        reported = 0.0

        def report(done: float, total: float) -> None:
            nonlocal reported
            if time.monotonic() - reported > _POLL_SECONDS:
                reported = time.monotonic()
                self._write(f"{index}.progress", done / total)

        return report

    def share_done(self, index: int) -> float:
        with suppress(OSError):
            return 1.0 if self.has_reply(index) else float(self._read(f"{index}.progress"))
        return 0.0

    @contextmanager
    def claimed(self, index: int) -> Iterator[int]:
        """Wait until no living process is at work on this item. Gives this attempt's number."""
        with (self.folder / f"{index}.claim").open("ab", buffering=0) as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            lock.write(b".")
            yield lock.tell()

    def is_wanted(self) -> bool:
        try:
            with (self.folder / "wanted").open() as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            pass
        return False

    @contextmanager
    def while_wanted(self) -> Iterator[None]:
        """If the work stops being wanted meanwhile, delete its files and end this process."""
        has_left = threading.Event()

        def watch() -> None:
            while not has_left.wait(_POLL_SECONDS):
                if not self.is_wanted():
                    self.discard()
                    os._exit(1)

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            has_left.set()
            watcher.join()

    def discard(self) -> None:
        # The path may have come from a message, so it must prove to be such a folder.
        if (self.folder / "wanted").is_file():
            shutil.rmtree(self.folder, ignore_errors=True)

    def _read(self, name: str) -> Any:
        with (self.folder / name).open("rb") as file:
            return pickle.load(file)

    def _write(self, name: str, value: object) -> None:
        with tempfile.NamedTemporaryFile(dir=self.folder, delete=False) as file:
            pickle.dump(value, file, pickle.HIGHEST_PROTOCOL)
        Path(file.name).replace(self.folder / name)
