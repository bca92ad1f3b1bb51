"""Taking people who have withdrawn out of the private database, bytes and all."""

import shutil

from phenotrail.database import identifier, literal
from phenotrail.errors import UserError
from phenotrail.orchestration import history
from phenotrail.orchestration.ledger import SHARED
from phenotrail.orchestration.step import Task

_PURGED = ("purged of", SHARED)
_REMOVALS = {
    "person_id": "delete from {}",
    "case_id": "delete from {}",
    # The case stays, so that their next match is recorded as a rematch.
    "control_id": "update {} set control_id = null",
}


def purge(task: Task, people: list[str], lists: str) -> None:
    """Once for each set of withdrawal `lists`. All that can be rebuilt from the extract goes."""
    build = task.build
    if not people and _PURGED in build.ledger.stamps:  # as when a new extract replaces the folder
        raise UserError(
            "The withdrawal list of earlier runs is gone, so those people would come back. Put it "
            "back, or if nobody has withdrawn after all, leave one that has only a header."
        )
    if not people or build.ledger.stamps.get(_PURGED) == lists:
        return
    graph, connection = build.graph, build.connection()
    loaded = [key for key in build.keys if key.startswith("raw.")]
    derived = set().union(*map(graph.with_descendants, loaded)) & build.tables.keys()
    rebuilt = {key for key in derived if not graph.is_fitted(key) and graph.stale_parts(key)}
    build.ledger.forget(part for part in build.ledger.stamps if part[0] in rebuilt)
    connection.execute("drop table if exists ledger.files")

    # Even tables that no asset owns, as a killed run may leave.
    staying = {*build.keys, *history.TABLES} - rebuilt | {"raw.files", "raw.withdrawals"}
    for schema, name, kind, columns in connection.execute("""
        select table_schema, table_name, table_type, list(column_name)
        from information_schema.tables join information_schema.columns
            using (table_catalog, table_schema, table_name)
        where table_catalog = current_database() group by all
    """).fetchall():
        table = f"{identifier(schema)}.{identifier(name)}"
        if f"{schema}.{name}" not in staying and schema not in ("ledger", "kept"):
            connection.execute(f"drop {'view' if kind == 'VIEW' else 'table'} {table}")
        elif kind != "VIEW":
            for column in set(columns) & _REMOVALS.keys():
                query = f"{_REMOVALS[column].format(table)} where {column} in (select unnest(?))"
                connection.execute(query, [people])

    # Deleted rows linger in a file's free blocks.
    old = build.dbt.database
    shutil.rmtree(folder := old.with_name("purged"), ignore_errors=True)
    folder.mkdir()
    with history.in_order(connection):
        connection.execute(f"""
            attach {literal(folder / old.name)} as purged;
            copy from database {identifier(old.stem)} to purged; detach purged
        """)
    build.disconnect()
    (folder / old.name).replace(old)
    for leftover in (folder, old.with_name(f"{old.name}.tmp"), build.workspace.private / "keeping"):
        shutil.rmtree(leftover, ignore_errors=True)
    build.ledger.record({_PURGED: lists})
