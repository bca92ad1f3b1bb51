"""Importing the models' libraries while a refresh waits for its SQL, which saves it a tenth."""

from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from importlib import import_module

from phenotrail.orchestration.build import Build

_LAST_TO_APPLY, _ITS_MODEL = "subgroups.assignments", "models.subgroups"
_MODULES = ("dmnn.analysis", "themes", "prognosis", "embedding_map")


@contextmanager
def in_background(build: Build, selected: Collection[str]) -> Iterator[Callable[[], None]]:
    """Gives a function that starts it, to be called once dbt has done its own imports.

    The block waits for the end, as two threads can see each other's modules half made. A failed
    import is tried again, and reported, by the step that needs it.
    """
    applies_models = _LAST_TO_APPLY in selected and any(
        build.graph.is_current(part) and build.model_folder(part).is_dir()
        for part in build.graph.parts(_ITS_MODEL, build.only_study)
    )
    with ThreadPoolExecutor(1) as thread:

        @cache
        def start() -> None:
            for name in _MODULES if applies_models else ():
                thread.submit(import_module, f"phenotrail.ml.{name}")

        yield start
