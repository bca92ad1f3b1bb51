"""Choosing what a run publishes: everything that is current, and nothing else."""

from phenotrail import publishing
from phenotrail.errors import UserError
from phenotrail.extract.loading import withdrawn_people
from phenotrail.orchestration import history
from phenotrail.orchestration.build import Build, model_path
from phenotrail.orchestration.graph import hash_of
from phenotrail.orchestration.ledger import REPORT, SHARED, WAREHOUSE, Part

_PUBLISHED = ("core.", "cohort.", "results.", "subgroups.", "models.")


def is_published(key: str) -> bool:
    return key.startswith(_PUBLISHED)


def publish(build: Build, run_id: str) -> None:
    graph, stamps = build.graph, _stamps(build)
    if stale := [key for key in build.keys if key.startswith("core.") and graph.stale_parts(key)]:
        raise UserError(f"There is nothing to publish: {stale[0]} is out of date.")
    studies: dict[str, list[str]] = {}
    for key, study in stamps:
        studies.setdefault(key, []).append(study)
    tables = [
        _table(build, key, None if names == [SHARED] else names)
        for key, names in studies.items()
        if key in build.tables
    ]
    models = {model_path(p): build.model_folder(p) for p in stamps if p[0].startswith("models.")}
    history.record(build, run_id, list(stamps))

    # Results that a partial run has outdated, but not replaced, are kept beside the new ones.
    before = [part for part in build.ledger.stamps if part[0].startswith(f"{WAREHOUSE} ")]
    now = {(f"{WAREHOUSE} {key}", study): stamp for (key, study), stamp in stamps.items()}
    if any(part not in now for part in before if part[0].startswith(f"{WAREHOUSE} results.")):
        publishing.keep_previous(build.workspace)
    build.ledger.forget([(WAREHOUSE, SHARED)])
    build.disconnect()
    tables += [_table(build, key) for key in history.TABLES]
    memory_limit = str(build.dbt.options["memory_limit"])
    publishing.publish(build.workspace, build.dbt.database, tables, models, memory_limit)
    publishing.drop_previous_with(build.workspace, withdrawn_people(build.extract.withdrawals))
    for (key, study), stamp in list(build.ledger.stamps.items()):
        if key == REPORT and stamp != _report_stamp(build, study):
            build.workspace.report(study).unlink(missing_ok=True)
    build.ledger.forget([*before, history.UNPUBLISHED_RUN])
    build.ledger.record(now | {(WAREHOUSE, SHARED): _warehouse_stamp(build)})


def warehouse_is_current(build: Build) -> bool:
    workspace, recorded = build.workspace, build.ledger.stamps.get((WAREHOUSE, SHARED))
    exists = workspace.warehouse.is_file() and workspace.models.is_dir()
    return exists and recorded == _warehouse_stamp(build)


def stale_reports(build: Build) -> list[str]:
    return [
        study
        for _, study in build.graph.parts("results.verdict", build.only_study)
        if not build.workspace.report(study).is_file()
        or build.ledger.stamps.get((REPORT, study)) != _report_stamp(build, study)
    ]


def write_report(build: Build, study: str) -> None:
    from phenotrail.report import write_report

    results = [(key, study) for key in build.keys if key.startswith(("results.", "subgroups."))]
    if not warehouse_is_current(build) or not all(map(build.graph.is_current, results)):
        raise UserError(f"The report needs all of the results of '{study}', published.")
    write_report(build.workspace, study)
    build.ledger.record({(REPORT, study): _report_stamp(build, study)})


def _stamps(build: Build) -> dict[Part, str]:
    return {p: build.graph.stamp(p) for p in build.graph.current_parts() if is_published(p[0])}


def _warehouse_stamp(build: Build) -> str:
    return hash_of(sorted(_stamps(build).items()))


def _report_stamp(build: Build, study: str) -> str:
    return hash_of(sorted(item for item in _stamps(build).items() if item[0][1] == study))


def _table(build: Build, key: str, studies: list[str] | None = None) -> publishing.Table:
    spec = build.tables[key]
    return publishing.Table(
        key, spec.description, spec.column_descriptions, studies, spec.published_as_view
    )
