"""What the Dagster UI loads: the assets of the workspace that PHENOTRAIL_WORKSPACE names."""

import os
from collections.abc import Iterator
from pathlib import Path

import dagster as dg

from phenotrail.errors import UserError
from phenotrail.orchestration.assets import all_assets, plain_failures
from phenotrail.orchestration.build import Build, dbt_for
from phenotrail.orchestration.dbt import Dbt
from phenotrail.settings_file import read_settings
from phenotrail.workspace import Workspace

WORKSPACE_VARIABLE = "PHENOTRAIL_WORKSPACE"


@dg.definitions
def definitions() -> dg.Definitions:
    directory = Path(os.environ.get(WORKSPACE_VARIABLE, "demo")).resolve()
    try:
        workspace = Workspace.open(directory)
    except UserError:
        # The graph can be read without a workspace. A run then says how to make one.
        from platformdirs import user_cache_path

        dbt = Dbt(user_cache_path("phenotrail") / "dbt", "ukb")
    else:
        dbt = dbt_for(workspace, read_settings(workspace.settings_file))
    return dg.Definitions(
        assets=all_assets(dbt.manifest, dbt.source_format),
        jobs=[dg.define_asset_job("everything", description="Bring every table up to date.")],
        resources={"build": _build_resource(directory, dbt)},
        executor=dg.in_process_executor,
    )


def _build_resource(directory: Path, dbt: Dbt) -> dg.ResourceDefinition:
    @dg.resource(
        description="The workspace, held for the length of a run.",
        config_schema={
            "study": dg.Field(str, is_required=False, description="Run only this study."),
            "overrides": dg.Field([str], [], description="KEY=VALUE settings, for this run only."),
            "refit": dg.Field(bool, False, description="Train again, even if nothing changed."),
        },
    )
    def build(context: dg.InitResourceContext) -> Iterator[Build]:
        logged = set()

        def log_progress(label: str, done: float, total: float) -> None:
            if label and context.log and (mark := (label, int(10 * done / total))) not in logged:
                logged.add(mark)
                context.log.info(f"{label}: {done / total:.0%}")

        options = context.resource_config
        with plain_failures(), Build.open(Workspace.open(directory), log_progress, **options) as it:
            if it.dbt.source_format != dbt.source_format:
                raise UserError("The source format has changed. Reload the definitions.")
            yield it

    return build
