"""What published runs leave for later ones: who was in which cluster, and matched to whom."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from importlib.metadata import version
from typing import TYPE_CHECKING

import duckdb

from phenotrail import database
from phenotrail.orchestration.graph import hash_of
from phenotrail.orchestration.ledger import SHARED, Part

if TYPE_CHECKING:
    from phenotrail.orchestration.build import Build

RUNS, ASSIGNMENTS, MOVES = "results.runs", "results.assignment_history", "results.moves"
REMATCHES = "cohort.rematches"
TABLES = (RUNS, ASSIGNMENTS, MOVES, REMATCHES)
"""These are published whole, and only ever grow, but for withdrawals."""
MATCHES = "kept.matches"
UNPUBLISHED_RUN = ("unpublished run", SHARED)
_LIBRARIES = (
    *("phenotrail", "dagster", "dbt-core", "duckdb", "numba"),
    *("numpy", "tokenizers", "torch", "transformers", "umap-learn"),
)
_MATCH_COLUMNS = ("study", "run_id", "rules", "case_id", "control_id")


def prepare(build: Build) -> None:
    """Make the tables, and take out of them a run that stopped before it was published."""
    connection = build.connection()
    if MATCHES not in database.table_names(connection):
        declared = {key: build.tables[key].column_types for key in TABLES}
        declared[MATCHES] = dict.fromkeys(_MATCH_COLUMNS, "varchar")
        connection.begin()
        for key, types in declared.items():
            connection.execute(f"create schema if not exists {key.partition('.')[0]}")
            connection.execute(f"create or replace table {key} ({database.column_list(types)})")
        _restore(build)
        connection.commit()
    if stopped := build.ledger.stamps.get(UNPUBLISHED_RUN):
        for key in (*TABLES, MATCHES):
            connection.execute(f"delete from {key} where run_id = ?", [stopped])
        build.ledger.forget([UNPUBLISHED_RUN])


def _restore(build: Build) -> None:
    """Deleting the private folder must not cost the history that was published."""
    if not build.workspace.warehouse.is_file():
        return
    with build.workspace.reader() as reader, in_order(build.connection()):
        for key in database.table_names(reader) & {*TABLES}:
            build.connection().from_arrow(reader.table(key).to_arrow_table()).insert_into(key)


@contextmanager
def in_order(connection: duckdb.DuckDBPyConnection) -> Iterator[None]:
    """For copying the history, whose last rows are the last run's. Threads would mix them up."""
    [(usual,)] = connection.execute("select current_setting('preserve_insertion_order')").fetchall()
    connection.execute("set preserve_insertion_order = true")
    yield
    connection.execute(f"set preserve_insertion_order = {usual}")


def matching_rules(build: Build, study: str) -> str:
    """Earlier matches hold only under the settings that made them."""
    inputs = ("cohort.eligibility", "internal.strata")
    return hash_of([build.graph.basis((key, study)) for key in inputs])


def latest_run(table: str, condition: str = "true") -> str:
    """SQL for `$study`'s rows of `table` from the last run that meets `condition`."""
    return f"""(
        from {table} where study = $study and run_id = (
            select arg_max(run_id, rowid) from {table} where study = $study and {condition}
        )
    )"""


def record(build: Build, run_id: str, published: list[Part]) -> None:
    build.ledger.record({UNPUBLISHED_RUN: run_id})
    studies = [study for _, study in build.graph.parts("results.verdict", build.only_study)]
    for study in studies:
        if ("cohort.members", study) in published:
            _record_matches(build, run_id, study)
        if ("results.cluster_names", study) in published:
            _record_assignments(build, run_id, study)
    row = [
        run_id,
        datetime.now(UTC).replace(tzinfo=None, microsecond=0),
        build.settings.seed,
        build.settings.model_dump_json(),
        json.dumps({name: version(name) for name in _LIBRARIES}),
        json.dumps(build.fingerprints),
        json.dumps({stage: round(seconds, 2) for stage, seconds in build.stage_seconds.items()}),
    ]
    for name in studies or [SHARED]:
        build.connection().execute(
            f"insert into {RUNS} values (?, ?, ?, ?, ?, ?, ?, ?)", [name or None, *row]
        )


def _record_matches(build: Build, run_id: str, study: str) -> None:
    connection, before = build.connection(), latest_run(MATCHES, "rules = $rules")
    known = {"study": study, "rules": matching_rules(build, study)}
    # A case without a control has a row too, so that it is not taken for a new one.
    pairs = """(
        select cases.person_id as case_id, controls.person_id as control_id
        from cohort.members as cases left join cohort.members as controls
            on cases.study = controls.study and cases.match_id = controls.match_id
            and not controls.is_case
        where cases.study = $study and cases.is_case
    )"""
    connection.execute(
        f"""
        insert into {REMATCHES} by name
        with before as (select case_id, control_id from {before}), now as {pairs}
        select $study as study, $run as run_id, * from (
            select *, 'ended' as change from (from before except from now)
            union all
            select *, 'made' as change from (from now except from before)
            where case_id in (select case_id from before)
        )
        where control_id is not null order by case_id, change, control_id
        """,
        known | {"run": run_id},
    )
    older = f"run_id not in (select run_id from {before})"
    connection.execute(
        f"delete from {MATCHES} where study = $study and rules = $rules and {older}", known
    )
    connection.execute(
        f"insert into {MATCHES} select $study, $run, $rules, * from {pairs}",
        known | {"run": run_id},
    )


def _record_assignments(build: Build, run_id: str, study: str) -> None:
    model = build.graph.stamp(("models.subtypes", study))[:12]
    known = {"study": study, "run": run_id, "model": model}
    build.connection().execute(
        f"""
        insert into {MOVES} by name
        select study, $run as run_id, person_id, before.cluster as from_cluster,
            now.cluster as to_cluster, if(before.model_id = $model, 'records', 'refit') as cause
        from {latest_run(ASSIGNMENTS)} as before
        join results.clusters as now using (study, person_id)
        where before.cluster != now.cluster order by person_id
        """,
        known,
    )
    build.connection().execute(
        f"""
        insert into {ASSIGNMENTS} by name
        select study, $run as run_id, $model as model_id, k, person_id, cluster, name, confidence,
            severity
        from results.clusters
        join results.cluster_names using (study, cluster) join results.verdict using (study)
        where study = $study order by person_id
        """,
        known,
    )
