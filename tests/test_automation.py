"""When the sensor and the schedule ask for a run. A drill shows them under the real daemon."""

from types import SimpleNamespace

import dagster as dg
import pytest
from helpers import cli, copy_of, write_files

from phenotrail import arrivals
from phenotrail.orchestration import automation, definitions, housekeeping
from phenotrail.settings import Refresh
from phenotrail.settings_file import read_settings
from phenotrail.workspace import Workspace

SETTINGS = """
[source]
path = "extract"
format = "events"
lookups = "lookups"
covariates = "covariates.csv"
withdrawals = "gone.list"
[refresh]
"""
FILES = ["extract/events.csv", "lookups/a.tsv", "covariates.csv", "gone.list"]


@pytest.fixture
def workspace(tmp_path):
    write_files(tmp_path, dict.fromkeys(FILES, "old") | {"phenotrail.toml": SETTINGS})
    workspace = Workspace.open(tmp_path)
    arrivals.note_published(workspace, arrivals.look_at(workspace, source_of(workspace)))
    return workspace


@pytest.fixture
def instance(tmp_path_factory):
    with dg.DagsterInstance.local_temp(str(tmp_path_factory.mktemp("dagster"))) as instance:
        yield instance


@pytest.fixture
def asks_after(workspace, instance, monkeypatch):
    """Whether the sensor asks for a run, some seconds after its last tick."""
    clock, context = [1e9], dg.build_sensor_context(instance)
    monkeypatch.setattr(automation, "time", SimpleNamespace(time=lambda: clock[0]))

    def tick(seconds):
        clock[0] += seconds
        return isinstance(automation.sensor(workspace, Refresh())(context), dg.RunRequest)

    return tick


def source_of(workspace):
    return read_settings(workspace.settings_file).source


def add_to_settings(workspace, line):
    workspace.settings_file.write_text(f"{SETTINGS}{line}\n")


def start_run(instance, sign):
    status, tags = dg.DagsterRunStatus.STARTED, housekeeping.tags_for(sign)
    instance.add_run(dg.DagsterRun(automation.JOB, status=status, tags=tags))


@pytest.mark.parametrize("name", [*FILES, "extract/more/events_2.csv"])
def test_a_changed_or_removed_file_starts_one_run_once_it_is_quiet(workspace, asks_after, name):
    assert [asks_after(0), asks_after(999)] == [False, False]
    write_files(workspace.root, {name: "newer"})
    assert [asks_after(s) for s in (30, 299, 1, 30)] == [False, False, True, False]
    arrivals.note_published(workspace, arrivals.look_at(workspace, source_of(workspace)))
    (workspace.root / name).unlink()
    assert [asks_after(30), asks_after(300)] == [False, True]


def test_a_partial_download_delays_a_run_but_never_starts_one(workspace, asks_after):
    write_files(workspace.root, {"extract/.events_3.csv.Xy12": "a"})
    assert [asks_after(0), asks_after(999)] == [False, False]
    write_files(workspace.root, {"extract/events_2.csv": "whole"})
    for size in range(2, 6):
        write_files(workspace.root, {"extract/.events_3.csv.Xy12": "a" * size})
        assert not asks_after(300)
    assert asks_after(300)


@pytest.mark.parametrize("name", ["~$notes.xlsx", "_temporary/events.csv", "transfer.log.gz"])
def test_a_file_that_no_run_would_read_starts_none(workspace, asks_after, name):
    write_files(workspace.root, {f"extract/{name}": "new"})
    assert [asks_after(0), asks_after(999)] == [False, False]


def test_a_refresh_waits_for_a_living_run_and_is_tried_again(workspace, instance, asks_after):
    write_files(workspace.root, {"gone.list": "newer"})
    with housekeeping.sign_of_life(workspace) as sign:
        start_run(instance, sign)
        assert [asks_after(0), asks_after(999)] == [False, False]
    assert [asks_after(s) for s in (30, 30, automation.RETRY_SECONDS)] == [True, False, True]
    add_to_settings(workspace, "watch = false")
    assert not asks_after(automation.RETRY_SECONDS)


def test_the_schedule_lets_only_one_run_wait(workspace, instance):
    [schedule], asked = automation.schedules(workspace, Refresh(cron="0 2 * * 1")), []
    with housekeeping.sign_of_life(workspace) as sign:
        for _ in range(3):
            tick = schedule.evaluate_tick(dg.build_schedule_context(instance))
            asked.append(bool(tick.run_requests))
            start_run(instance, sign)
    assert asked == [True, True, False]


@pytest.mark.parametrize("cron", ["weekly", "0 25 * * *", "0 0 30 2 *", ""])
def test_ui_names_a_bad_cron(workspace, cron):
    add_to_settings(workspace, f'cron = "{cron}"')
    assert "Setting 'refresh.cron'" in cli("ui", workspace.root).error()


def test_both_are_on_from_the_start_and_a_whole_run_satisfies_the_sensor(
    finished, tmp_path, monkeypatch
):
    workspace = copy_of(finished, tmp_path)
    text = workspace.settings_file.read_text()
    workspace.settings_file.write_text(f'refresh.cron = "0 2 * * 1"\n{text}')
    monkeypatch.setenv(definitions.WORKSPACE_VARIABLE, str(workspace.root))
    loaded = definitions.definitions()
    assert [each.default_status.value for each in (*loaded.sensors, *loaded.schedules)] == [
        "RUNNING"
    ] * 2
    assert arrivals.is_published(workspace, arrivals.look_at(workspace, source_of(workspace)))


def test_a_partial_run_on_other_files_is_not_taken_for_the_whole(finished, tmp_path):
    workspace = copy_of(finished, tmp_path)
    earlier = arrivals.Look({tmp_path / "gone.csv": "as it was"}, "", 0)
    arrivals.note_published(workspace, earlier)
    cli("run", workspace.root, "--until", "events", "--set", "visits.gap_days=3").succeeded()
    assert not arrivals.is_published(workspace, earlier)
