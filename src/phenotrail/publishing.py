"""Swapping a finished build into a workspace, so that readers see all of it or none.

Everything is first made in a staging folder. Renaming that folder commits it: from then on, only
renames are left, and the next holder of the lock finishes any that a kill has cut off.
"""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import duckdb

from phenotrail import access, database, disk
from phenotrail.database import identifier, literal
from phenotrail.workspace import Workspace

# DuckDB 2 would otherwise write a file that 1.4 clients cannot open.
STORAGE_VERSION = "v1.4.0"
_STAGING, _COMMITTED, _KEEPING, _PLAN = "publishing", "committed", "keeping", "plan.json"


@dataclass(frozen=True)
class Table:
    name: str
    description: str
    column_descriptions: dict[str, str]
    studies: list[str] | None
    """Whose rows to take. None takes all."""
    as_view: bool


@contextmanager
def staged(
    workspace: Workspace, readable_by: str = "owner", outdated_reports: Sequence[str] = ()
) -> Iterator[Workspace]:
    """An empty workspace, whose warehouse, models and reports then replace the published ones."""
    fresh = Workspace(workspace.private / _STAGING)
    try:
        fresh.models.mkdir(parents=True)
        yield fresh
        plan = {"models": disk.folder_digests(fresh.models), "outdated": list(outdated_reports)}
        (fresh.root / _PLAN).write_text(json.dumps(plan))
        access.allow(readable_by, fresh.root)
        disk.flush(fresh.root)
        fresh.root.replace(workspace.private / _COMMITTED)
        disk.flush_entry(workspace.private)
    finally:
        disk.remove(fresh.root)
    mend(workspace)


def fill(
    fresh: Workspace,
    built: Path,
    tables: list[Table],
    models: dict[Path, Path],
    memory_limit: str,
) -> None:
    """Give a staged workspace the `tables` of `built`, and the `models` folders."""
    for place, folder in models.items():
        if folder.is_dir():  # a study with too few cases has no classifiers
            shutil.copytree(folder, fresh.models / place)
    _write_warehouse(built, fresh.warehouse, tables, memory_limit)


def mend(workspace: Workspace) -> None:
    """Finish a committed publication, and clear away unfinished work. It needs the lock."""
    private = workspace.private
    fresh = Workspace(private / _COMMITTED)
    if (fresh.root / _PLAN).is_file():
        plan = json.loads((fresh.root / _PLAN).read_text())
        # A refresh keeps its models, and so need not disturb whoever is loading them.
        are_in = (
            workspace.models.is_dir() and disk.folder_digests(workspace.models) == plan["models"]
        )
        if fresh.models.is_dir() and not are_in:
            disk.swap_in(fresh.models, workspace.models)
        if fresh.warehouse.is_file():
            # A log left by a client that wrote to the old file would make the new one unopenable.
            Path(f"{workspace.warehouse}.wal").unlink(missing_ok=True)
            fresh.warehouse.replace(workspace.warehouse)
        if fresh.reports.is_dir() and not workspace.reports.exists():
            fresh.reports.replace(workspace.reports)
        for page in list(fresh.reports.glob("*.html")):
            page.replace(workspace.reports / page.name)
        disk.remove(*map(workspace.report, plan["outdated"]))
        for folder in filter(Path.is_dir, (workspace.reports, workspace.root)):
            disk.flush_entry(folder)
        (fresh.root / _PLAN).unlink()
    # These may hold records, which must not outlast a withdrawal.
    disk.remove(fresh.root, private / _STAGING, private / _KEEPING, *private.glob("tmp*"))


def keep_previous(workspace: Workspace) -> None:
    """Copy the published warehouse, models and reports to previous/, with their modes."""
    if not workspace.warehouse.is_file():
        return
    kept = workspace.private / _KEEPING / workspace.previous.name
    try:
        kept.mkdir(parents=True)
        shutil.copy2(workspace.warehouse, kept)
        for folder in (workspace.models, workspace.reports):
            if folder.is_dir():
                shutil.copytree(folder, kept / folder.name)
                shutil.copymode(folder, kept)
        disk.flush(kept)
        disk.swap_in(kept, workspace.previous)
    finally:
        disk.remove(kept.parent)


def drop_previous_with(workspace: Workspace, people: list[str]) -> None:
    """Delete previous/ if any of these people is in it."""
    kept = workspace.previous / workspace.warehouse.name
    if not people or not kept.is_file():
        return
    with database.connect() as connection:
        connection.execute(f"attach {literal(kept)} as kept (read_only)")
        # Its history may name people who had already left the extract.
        query = """
            select count(*) from (
                select person_id from kept.core.people
                union all select person_id from kept.results.assignment_history
                union all select unnest([case_id, control_id]) from kept.cohort.rematches
            )
            where person_id in (select unnest(?))
        """
        [(found,)] = connection.execute(query, [people]).fetchall()
    if found:
        # Half of the folder could not be searched again.
        disk.remove(workspace.previous.replace(workspace.private / _KEEPING))


def _write_warehouse(built: Path, fresh: Path, tables: list[Table], memory_limit: str) -> None:
    with database.connect(spill_to=str(fresh.with_name("spill"))) as connection:
        connection.execute(f"""
            set memory_limit = {literal(memory_limit)};
            attach {literal(built)} as {identifier(built.stem)} (read_only);
            attach {literal(fresh)} as fresh (storage_version '{STORAGE_VERSION}');
            use fresh;
            begin
        """)
        for table in sorted(tables, key=lambda table: table.as_view):
            connection.execute(f"create schema if not exists {table.name.partition('.')[0]}")
            if table.as_view:
                _copy_view(connection, built.stem, table)
            else:
                _copy_table(connection, built.stem, table)
            _describe(connection, table)
        connection.execute("commit; checkpoint fresh")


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
    described = {f"{kind} {table.name}": table.description} | {
        f"column {table.name}.{identifier(column)}": text
        for column, text in table.column_descriptions.items()
    }
    connection.execute(";".join(f"comment on {it} is {literal(t)}" for it, t in described.items()))
