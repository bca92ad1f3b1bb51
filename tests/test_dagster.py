"""The assets as the Dagster UI runs them."""

import dagster as dg
import duckdb
import pytest
import yaml
from helpers import ROOT, copy_of, rows

from phenotrail.orchestration import definitions as module
from phenotrail.orchestration import history
from phenotrail.orchestration.checks import CHECKS
from phenotrail.orchestration.instance import dagster_home


@pytest.fixture
def workspace(finished, tmp_path, monkeypatch):
    workspace = copy_of(finished, tmp_path)
    monkeypatch.setenv(module.WORKSPACE_VARIABLE, str(workspace.root))
    return workspace


def materialise(assets=None, **config):
    job = module.definitions().resolve_job_def("everything")
    return job.execute_in_process(
        run_config={"resources": {"build": {"config": config}}},
        asset_selection=assets and [dg.AssetKey.from_user_string(asset) for asset in assets],
        raise_on_error=False,
    )


def test_every_asset_is_described_and_leads_to_the_report(workspace):
    graph = module.definitions().resolve_asset_graph()
    keys = graph.get_all_asset_keys()
    assert all(graph.get(key).is_materializable and graph.get(key).description for key in keys)
    upstream = dg.AssetSelection.assets(["published", "report"]).upstream().resolve(graph)
    assert keys - upstream == {dg.AssetKey(table.split(".")) for table in history.TABLES}
    tables = rows(workspace, "select [schema_name, table_name] from duckdb_tables()")
    assert {dg.AssetKey(table) for (table,) in tables} <= keys


def test_materialising_everything(workspace):
    result = materialise(overrides=["k=4"])
    assert result.success
    assert rows(workspace, "select k from results.verdict") == [(4,)]
    shown = {
        event.asset_key.to_user_string(): event.materialization.metadata
        for event in result.get_asset_materialization_events()
    }
    assert shown["models/encoder"]["already current"].value
    assert shown["results/verdict"]["t2d: k"].value == 4
    assert shown["core/people"]["dagster/row_count"].value == 600
    pictures = [value.value for name, value in shown["published/report"].items() if ": " in name]
    assert len(pictures) == 2
    assert all("(data:image/png;base64,iVBOR" in picture for picture in pictures)
    checks = {check.check_name: check.passed for check in result.get_asset_check_evaluations()}
    assert checks["text_holds_no_disease_code"]
    assert checks["clusters_ignore_folds_and_providers"]
    assert not checks["clusters_are_subtypes"]
    assert {check.check_key.name for check in CHECKS} <= set(checks)


def test_after_a_refresh_the_report_alone_has_pictures(workspace):
    with duckdb.connect(workspace.warehouse) as warehouse:
        warehouse.execute("update results.drift set change = 0.01")

    def pictures(*others):
        events = materialise([*others, "published/report"]).get_asset_materialization_events()
        return [name for name in events[-1].materialization.metadata if name.startswith("t2d: ")]

    assert len(pictures()) == 2
    assert pictures("results/drift") == []


def test_nothing_is_built_on_outdated_tables(workspace):
    result = materialise(["results/clusters"], overrides=["min_cases=90"])
    [failure] = result.get_step_failure_events()
    assert "out of date" in failure.event_specific_data.error.message


def test_the_graph_loads_without_a_workspace(tmp_path, monkeypatch):
    monkeypatch.setenv(module.WORKSPACE_VARIABLE, str(tmp_path / "absent"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    dg.Definitions.validate_loadable(module.definitions())


def test_the_ui_reports_to_nobody(workspace):
    for home in (dagster_home(workspace), ROOT):
        config = yaml.safe_load((home / "dagster.yaml").read_text())
        assert config["telemetry"] == config["nux"] == {"enabled": False}


def test_the_ui_reads_the_history_that_the_command_line_wrote(workspace):
    with dg.DagsterInstance.from_config(str(dagster_home(workspace))) as instance:
        event = instance.get_latest_materialization_event(dg.AssetKey(["results", "verdict"]))
        assert instance.get_run_by_id(event.run_id).is_success
        assert instance.all_logs(event.run_id)[-1].dagster_event.is_job_success
