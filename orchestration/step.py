"""A stage written in Python: what it reads, writes and depends on, and what it works with."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from phenotrail.orchestration.ledger import SHARED
from phenotrail.settings import Settings, Study

if TYPE_CHECKING:
    from phenotrail.orchestration.build import Build

Metadata = dict[str, Any]
"""Shown in Dagster and kept in its logs, so it holds aggregates only."""


@dataclass(frozen=True)
class Task:
    """One step's work for one study, or for all of them at once."""

    build: Build
    study_name: str
    label: str = ""

    @property
    def settings(self) -> Settings:
        return self.build.settings

    @property
    def study(self) -> Study:
        return self.settings.studies[self.study_name]

    def read(self, query: str, **parameters: object) -> pl.DataFrame:
        """Answer a query, in which `$study` is this task's study."""
        parameters |= {"study": self.study_name} if "$study" in query else {}
        return self.build.connection().sql(query, params=parameters).pl()

    def write(self, table: str, rows: pl.DataFrame) -> None:
        """Add rows to one of the step's tables, which start out empty for this study."""
        if rows.is_empty():
            return
        if self.study_name != SHARED:
            rows = rows.with_columns(study=pl.lit(self.study_name))
        connection = self.build.connection()
        connection.register("new_rows", rows.to_arrow())
        connection.execute(f"insert into {table} by name from new_rows")
        connection.unregister("new_rows")

    def clear(self, key: str) -> None:
        if key.startswith("models."):
            shutil.rmtree(self.build.model_folder((key, self.study_name)), ignore_errors=True)
        elif (spec := self.build.tables.get(key)) and spec.column_types:
            self.build.empty_table(key, spec.column_types, self.study_name)

    def model_folder(self, key: str) -> Path:
        [part] = self.build.graph.parts(key, self.study_name)
        return self.build.model_folder(part)

    def has_model(self, key: str) -> bool:
        return self.model_folder(key).is_dir()

    def progress(self, done: float, total: float) -> None:
        self.build.on_progress(self.label, done, total)


@dataclass(frozen=True)
class Step:
    run: Callable[[Task], Metadata]
    name: str
    label: str
    reads: tuple[str, ...]
    writes: tuple[str, ...]
    uses: Callable[[Task], Any]
    """The settings that the output depends on."""
    per_study: bool = False
    """Needed only where nothing that it reads is per study."""
    paper_only: tuple[str, ...] = ()
    """The reads that do not outdate a study with another recipe."""
    data: Callable[[Task], Any] = lambda task: None
    """What else it depends on, which may change without calling for new models."""
    fits: bool = False
    """Whether its outputs are kept through new data. They are not if its metadata has `skipped`."""


def step(
    label: str,
    *,
    reads: Sequence[str],
    writes: Sequence[str],
    uses: Callable[[Task], Any] = lambda task: None,
    paper_only: Sequence[str] = (),
    data: Callable[[Task], Any] = lambda task: None,
    fits: bool = False,
    per_study: bool = False,
) -> Callable[[Callable[[Task], Metadata]], Step]:
    return lambda run: Step(
        run,
        run.__name__,
        label,
        tuple(reads),
        tuple(writes),
        uses,
        per_study,
        tuple(paper_only),
        data,
        fits,
    )
