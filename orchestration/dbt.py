"""Running dbt inside this process.

A child process would cost seconds per call, outlive a killed run with the database still locked,
and ask the package index for the latest version of dbt.
"""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock

from phenotrail import dbt_project
from phenotrail.errors import UserError
from phenotrail.source_formats import SourceFormat

PROJECT = Path(dbt_project.__file__).parent

# DuckDB's other errors may quote a value from a record.
_HARMLESS_ERROR = re.compile(r"(Binder|Catalog|IO|Out of Memory|Parser) Error: .*")
_ERROR_KIND = re.compile(r"^\s*([\w ]+ Error):", re.MULTILINE)


@dataclass(frozen=True)
class Outcome:
    seconds: float
    failing_rows: int
    query: str | None


@dataclass(frozen=True)
class Dbt:
    folder: Path
    """Holds the database that is built, and dbt's own files."""
    source_format: SourceFormat
    options: dict[str, str | int] = field(default_factory=dict)
    """DuckDB's settings."""

    @property
    def database(self) -> Path:
        return self.folder / "warehouse.duckdb"

    @cached_property
    def manifest(self) -> dict[str, Any]:
        """The parsed project, kept until one of its files changes."""
        digest = hashlib.sha256(f"{self.source_format} {version('dbt-core')}".encode())
        for path in sorted([*PROJECT.rglob("*.sql"), *PROJECT.rglob("*.yml")]):
            digest.update(path.name.encode() + path.read_bytes())
        saved = self.folder / f"manifest-{digest.hexdigest()[:16]}.json"
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / "manifest.lock"):
            if not saved.is_file():
                self._invoke("parse", "--write-json")
                for old in self.folder.glob("manifest-*.json"):
                    old.unlink()
                (self.folder / "target" / "manifest.json").replace(saved)
            manifest: dict[str, Any] = json.loads(saved.read_bytes())
        return manifest

    def build(self, names: Iterable[str], on_start: Callable[[str], None]) -> dict[str, Outcome]:
        """Run just the named models and tests. What follows a failed test is left out."""

        def watch(event: Any) -> None:
            if event.info.name == "NodeStart":
                on_start(event.data.node_info.node_name)

        options = ["--no-write-json", "--indirect-selection", "empty", "--select", *names]
        outcomes = {}
        for result in self._invoke("build", *options, callbacks=[watch]):
            if result.status == "error":
                raise UserError(f"Building {result.node.name} failed: {_cause(result.message)}")
            if result.status != "skipped":
                outcomes[result.node.name] = Outcome(
                    result.execution_time, result.failures or 0, result.node.compiled_code
                )
        return outcomes

    def _invoke(self, *arguments: str, callbacks: list[Any] | None = None) -> Any:
        from dbt.adapters.duckdb.connections import DuckDBConnectionManager
        from dbt.cli.main import dbtRunner

        variables = {
            "source_format": self.source_format,
            "database": str(self.database),
            **self.options,
        }
        try:
            result = dbtRunner(callbacks=callbacks).invoke(
                [
                    *arguments,
                    *("--project-dir", str(PROJECT), "--profiles-dir", str(PROJECT)),
                    *("--profile", "phenotrail", "--target", "build"),
                    *("--target-path", str(self.folder / "target"), "--log-path", str(self.folder)),
                    *("--log-level", "none", "--log-level-file", "none"),
                    *("--vars", json.dumps(variables, ensure_ascii=False)),
                ]
            )
        finally:
            DuckDBConnectionManager.close_all_connections()
        if result.exception is not None:
            raise result.exception
        return result.result


def _cause(message: str) -> str:
    if harmless := _HARMLESS_ERROR.search(message):
        return harmless[0]
    kind = _ERROR_KIND.search(message)
    return f"{kind[1] if kind else 'an error'} (its text is withheld, as it may quote a record)."
