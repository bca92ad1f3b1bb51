"""Swapping a finished build into a workspace, so that readers see all of it or none."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import duckdb

from phenotrail import database
from phenotrail.database import identifier, literal
from phenotrail.workspace import Workspace

# DuckDB 2 would otherwise write a file that 1.4 clients cannot open.
STORAGE_VERSION = "v1.4.0"


@dataclass(frozen=True)
class Table:
    name: str
    description: str
    column_descriptions: dict[str, str]
    studies: list[str] | None
    """Whose rows to take. None takes all."""
    as_view: bool


def publish(
    workspace: Workspace,
    built: Path,
    tables: list[Table],
    models: dict[Path, Path],
    memory_limit: str,
) -> None:
    """Replace the warehouse with `tables` of `built`, and models/ with the `models` folders."""
    staging = workspace.private / "publishing"
    shutil.rmtree(staging, ignore_errors=True)
    (staging / "models").mkdir(parents=True)
    for place, folder in models.items():
        if folder.is_dir():  # a study with too few cases has no classifiers
            shutil.copytree(folder, staging / "models" / place)
    fresh = staging / workspace.warehouse.name
    _write_warehouse(built, fresh, tables, memory_limit)
    with fresh.open("rb+") as file:
        os.fsync(file.fileno())

    if workspace.models.exists():
        workspace.models.replace(staging / "old_models")
    (staging / "models").replace(workspace.models)
    # A log left by a client that wrote to the old file would make the new one unopenable.
    Path(f"{workspace.warehouse}.wal").unlink(missing_ok=True)
    fresh.replace(workspace.warehouse)
    shutil.rmtree(staging)


def keep_previous(workspace: Workspace) -> None:
    """Copy the published warehouse, models and reports to previous/."""
    if not workspace.warehouse.is_file():
        return
    kept = workspace.private / "keeping"
    shutil.rmtree(kept, ignore_errors=True)
    kept.mkdir()
    shutil.copy2(workspace.warehouse, kept)
    for folder in (workspace.models, workspace.reports):
        if folder.is_dir():
            shutil.copytree(folder, kept / folder.name)
    shutil.rmtree(workspace.previous, ignore_errors=True)
    kept.replace(workspace.previous)


def drop_previous_with(workspace: Workspace, people: list[str]) -> None:
    """Delete previous/ if any of these people is in it."""
    kept = workspace.previous / workspace.warehouse.name
    if not people or not kept.is_file():
        return
    with database.connect() as connection:
        connection.execute(f"attach {literal(kept)} as kept (read_only)")
        query = "select count(*) from kept.core.people where person_id in (select unnest(?))"
        [(found,)] = connection.execute(query, [people]).fetchall()
    if found:
        shutil.rmtree(workspace.previous)


def _write_warehouse(built: Path, fresh: Path, tables: list[Table], memory_limit: str) -> None:
    with database.connect(spill_to=str(fresh.with_name("spill"))) as connection:
        connection.execute(f"""
            set memory_limit = {literal(memory_limit)};
            attach {literal(built)} as {identifier(built.stem)} (read_only);
            attach {literal(fresh)} as fresh (storage_version '{STORAGE_VERSION}');
            use fresh
        """)
        for table in sorted(tables, key=lambda table: table.as_view):
            connection.execute(f"create schema if not exists {table.name.partition('.')[0]}")
            if table.as_view:
                _copy_view(connection, built.stem, table)
            else:
                _copy_table(connection, built.stem, table)
            _describe(connection, table)


def _copy_table(connection: duckdb.DuckDBPyConnection, catalog: str, table: Table) -> None:
    rows = f"from {identifier(catalog)}.{table.name}"
    if table.studies is not None:
        rows += f" where study in ({', '.join(map(literal, table.studies))})"
    connection.execute(f"create table {table.name} as {rows}")


def _copy_view(connection: duckdb.DuckDBPyConnection, catalog: str, table: Table) -> None:
    [(definition,)] = connection.execute(
        "select sql from duckdb_views() "
        "where database_name = ? and schema_name || '.' || view_name = ?",
        [catalog, table.name],
    ).fetchall()
    # Without the catalog's name, the view works in a copy of the file under any name.
    query = definition.partition(" AS ")[2].replace(f"{catalog}.", "")
    connection.execute(f"create view {table.name} as {query}")


def _describe(connection: duckdb.DuckDBPyConnection, table: Table) -> None:
    kind = "view" if table.as_view else "table"
    connection.execute(f"comment on {kind} {table.name} is {literal(table.description)}")
    for column, text in table.column_descriptions.items():
        connection.execute(
            f"comment on column {table.name}.{identifier(column)} is {literal(text)}"
        )
