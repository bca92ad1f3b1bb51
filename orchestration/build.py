"""One run's hold on a workspace: its settings, its private database and what is out of date."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path

import duckdb

from phenotrail import __version__, database
from phenotrail.extract.discovery import Extract, find_extract
from phenotrail.orchestration import history
from phenotrail.orchestration.catalogue import TableSpec, read_catalogue
from phenotrail.orchestration.dbt import Dbt
from phenotrail.orchestration.graph import Graph, Node
from phenotrail.orchestration.ledger import BASIS, REPORT, SHARED, WAREHOUSE, Ledger, Part
from phenotrail.orchestration.step import Step, Task
from phenotrail.orchestration.steps import steps_for
from phenotrail.settings import Settings
from phenotrail.settings_file import read_settings
from phenotrail.workspace import Workspace

OnStage = Callable[[str, float, float], None]
"""Called with a stage's label, its work done so far and its work in all."""


def dbt_for(workspace: Workspace, settings: Settings) -> Dbt:
    options = database.building_options(settings.memory_gb)
    return Dbt(workspace.private / "build", settings.source.format, options)


class Build:
    def __init__(
        self, workspace: Workspace, settings: Settings, only_study: str | None, on_progress: OnStage
    ) -> None:
        self.workspace: Workspace = workspace
        self.settings: Settings = settings
        self.only_study = only_study
        self.on_progress = on_progress
        self.stage_seconds: dict[str, float] = defaultdict(float)
        self._connection: duckdb.DuckDBPyConnection | None = None
        self.dbt = dbt_for(workspace, settings)
        self.tables = read_catalogue(self.dbt.manifest)
        self.ledger = Ledger(self.connection)
        nodes = {key: _model_node(spec) for key, spec in self.tables.items() if spec.checksum}
        for step in steps_for(settings.source.format):
            nodes |= dict.fromkeys(step.writes, self._step_node(step))
        self.keys = list(nodes)
        # Until a study has clusters to hold on to, as after a trial on a few people, no fit stays.
        keeps_fits = any(key == f"{BASIS} models.subtypes" for key, _ in self.ledger.stamps)
        self.graph: Graph = Graph(nodes, list(settings.studies), self.ledger, keeps_fits)

    @classmethod
    @contextmanager
    def open(
        cls,
        workspace: Workspace,
        on_progress: OnStage,
        study: str | None = None,
        overrides: Sequence[str] = (),
        refit: bool = False,
    ) -> Iterator[Build]:
        settings = read_settings(workspace.settings_file, overrides, study)
        with workspace.locked():
            build = cls(workspace, settings, study, on_progress)
            try:
                history.prepare(build)
                if refit:
                    build.forget_training()
                yield build
            finally:
                build.disconnect()

    def connection(self) -> duckdb.DuckDBPyConnection:
        if self._connection is None:
            self._connection = database.connect(self.dbt.database)
            for name, value in self.dbt.options.items():
                self._connection.execute(f"set {name} = {database.literal(str(value))}")
        return self._connection

    def disconnect(self) -> None:
        """Make way for dbt, and give DuckDB's memory back."""
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    @cached_property
    def extract(self) -> Extract:
        return find_extract(self.settings.source, self.workspace.resolve)

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        """The digest of every file that is read, by its name in core.data_quality."""
        files = self.extract.files
        digests = self.ledger.digests({file.path for file in files})
        found: dict[str, str] = {}
        for file in files:  # lookups in two folders may share a name
            found[file.name] = f"{found.get(file.name, '')} {digests[file.path]}".strip()
        return found

    def model_folder(self, part: Part) -> Path:
        return self.dbt.folder / "models" / model_path(part)

    def empty_table(self, table: str, column_types: dict[str, str], study: str) -> None:
        """Leave `table` with the declared columns, and with no rows of `study`."""
        connection, columns = self.connection(), database.column_list(column_types)
        connection.execute(f"create schema if not exists {table.partition('.')[0]}")
        others = [p for p in self.graph.parts(table) if p[1] != study and self.graph.is_current(p)]
        if others:
            connection.execute(f"delete from {table} where study = ?", [study])
        else:
            self.ledger.forget(part for part in self.ledger.stamps if part[0] == table)
            connection.execute(f"create or replace table {table} ({columns})")

    def forget_training(self) -> None:
        """Refitting one study leaves the encoder, which the others share."""
        fitted = filter(self.graph.is_fitted, self.keys)
        keys = {REPORT}.union(*map(self.graph.with_descendants, fitted))
        parts = [p for p in self.ledger.stamps if p[0] in keys and self.only_study in (None, p[1])]
        self.ledger.forget([*parts, (WAREHOUSE, SHARED)])

    @contextmanager
    def stage(self, label: str) -> Iterator[None]:
        """Show and time a stage."""
        self.on_progress(label, 0, 1)
        start = time.perf_counter()
        yield
        self.disconnect()
        self.stage_seconds[label or "Reading the settings"] += time.perf_counter() - start
        self.on_progress(label, 1, 1)

    def _step_node(self, step: Step) -> Node:
        def settings(study: str) -> object:
            return step.uses(Task(self, study))

        def contents(study: str) -> object:
            return [__version__, step.data(Task(self, study))]

        def ignores(study: str) -> tuple[str, ...]:
            is_paper = study != SHARED and self.settings.studies[study].recipe == "paper"
            return () if is_paper else step.paper_only

        return Node(step.reads, cache(settings), contents, step.fits, step.per_study, ignores)


def model_path(part: Part) -> Path:
    """Where a fitted model is, within a folder of models."""
    key, study = part
    name = key.removeprefix("models.")
    return Path(name) if study == SHARED else Path("studies", study, name)


def _model_node(spec: TableSpec) -> Node:
    return Node(spec.parents, contents=lambda study: spec.checksum)
