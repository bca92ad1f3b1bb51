"""Faults at chosen moments, on two people. The drills do the like to whole runs, at random."""

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from unittest import mock

import dagster as dg
import pytest
from dagster._core.errors import raise_execution_interrupts
from faults import logs, readable_by_others, run_statuses
from helpers import cli, copy_of, rows, write_files

from phenotrail import arrivals, database, disk, publishing
from phenotrail.extract.loading import Loader
from phenotrail.orchestration import housekeeping, publication
from phenotrail.orchestration.assets import plain_failures
from phenotrail.orchestration.run_history import instance_of
from phenotrail.workspace import Workspace

PEOPLE = "person_id,sex,birth_date\nP-ONE,F,1950-01-01\nP-TWO,F,1950-01-01\n"
EVENTS = "person_id,date,source,vocabulary,code\nP-ONE,2010-01-01,gp,icd10,E11\n"
MORE = "P-TWO,2011-01-01,gp,icd10,J45\n"


class Killed(BaseException):
    """Nothing handles it."""


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    root = tmp_path_factory.mktemp("faults")
    write_files(root / "extract", {"people.csv": PEOPLE, "events.csv": EVENTS})
    usual = os.umask(0o022)
    cli("init", root, "--source", root / "extract").succeeded()
    run(Workspace.open(root)).succeeded()
    assert os.umask(usual) == 0o022
    return Workspace.open(root)


@pytest.fixture
def workspace(original, tmp_path):
    """With a new record waiting."""
    copy = copy_of(original, tmp_path)
    (copy.root / "extract/events.csv").write_text(EVENTS + MORE)
    return copy


def run(workspace, *options):
    return cli("run", workspace.root, "--until", "events", *options)


def codes(workspace):
    return workspace.sql("select code from core.events order by 1")["code"].to_list()


def writing_before_loads(workspace, *texts):
    """Another program rewrites the events, each time that they are about to be read."""
    load, waiting = Loader.load, list(texts)

    def write_and_load(self, table, file, file_id):
        if file.name == "events.csv" and waiting:
            file.path.write_text(waiting.pop(0))
        return load(self, table, file, file_id)

    return mock.patch.object(Loader, "load", write_and_load)


def test_what_changed_while_it_was_read_is_neither_published_nor_remembered(workspace):
    with writing_before_loads(workspace, EVENTS + MORE.replace("J45", "I10")):
        assert "events.csv changed while the source was read" in run(workspace).error()
    assert codes(workspace) == ["E11"]
    (workspace.root / "extract/events.csv").write_text(EVENTS + MORE)
    run(workspace).succeeded()
    assert codes(workspace) == ["E11", "J45"]


def test_a_waiting_run_outlasts_another_run_and_a_file_that_is_still_arriving(workspace):
    other = workspace.locked()
    other.__enter__()
    with (
        mock.patch("phenotrail.orchestration.build.time") as clock,
        writing_before_loads(workspace, EVENTS + MORE[:9]),
    ):
        clock.perf_counter.return_value = 0.0
        clock.sleep.side_effect = lambda _: other.__exit__(None, None, None)
        waits, wait = [], arrivals.wait_until_quiet

        def finish_arriving(*arguments):
            (workspace.root / "extract/events.csv").write_text(EVENTS + MORE)
            waits.append(wait(*arguments))

        with mock.patch.object(arrivals, "wait_until_quiet", finish_arriving):
            run(workspace, "--wait", "--set", "refresh.quiet_seconds=0").succeeded()
    assert (len(waits), codes(workspace)) == (3, ["E11", "J45"])


def test_an_unexpected_error_is_located_but_not_quoted(workspace):
    def misread(self, *arguments):
        self._connection.execute("select person_id::int from raw.people")

    with mock.patch.object(Loader, "load", misread):
        failed = run(workspace)
        assert "Unexpected ConversionException at test_faults.py" in failed.error()
        assert b"Unexpected ConversionException" in logs(workspace)
        assert b"P-ONE" not in logs(workspace) + failed.err.encode()
        with (
            mock.patch.dict(os.environ, PHENOTRAIL_DEBUG="1"),
            pytest.raises(Exception, match="P-ONE"),
        ):
            run(workspace)


def test_a_run_that_was_killed_just_after_publishing_stays_in_the_history(original, tmp_path):
    workspace = copy_of(original, tmp_path)
    workspace.warehouse.unlink()
    settle = publication.settle

    def die_once_published(build):
        if workspace.warehouse.exists():
            raise Killed
        settle(build)

    with mock.patch.object(publication, "settle", die_once_published), pytest.raises(Killed):
        run(workspace)
    history = rows(workspace, "select run_id from results.runs")
    assert "up to date" in run(workspace).succeeded()
    workspace.warehouse.unlink()
    run(workspace).succeeded()
    assert rows(workspace, "select run_id from results.runs limit 2") == history


def publish(workspace, text):
    with publishing.staged(workspace, outdated_reports=["gone"]) as fresh:
        fresh.warehouse.write_text(text)
        write_files(fresh.models, {"weights": text})
        write_files(fresh.reports, {"kept.html": text})


@pytest.mark.parametrize("can_exchange", [True, False])
def test_a_publication_cut_off_at_any_rename_is_undone_or_finished(tmp_path, can_exchange):
    rename, exchange, seen = Path.replace, disk._exchange, []
    for last in range(8):
        workspace = Workspace(write_files(tmp_path / str(last), {}))
        publish(workspace, "old")
        workspace.report("gone").write_text("old")
        steps = iter(range(last))

        def counted(call, steps=steps):
            def step(*arguments):
                if next(steps, None) is None:
                    raise Killed
                return call(*arguments)

            return step

        with (
            mock.patch.object(Path, "replace", counted(rename)),
            mock.patch.object(
                disk, "_exchange", counted(exchange) if can_exchange else lambda *_: False
            ),
            suppress(Killed),
        ):
            publish(workspace, "new")
        assert workspace.models.is_dir() or not can_exchange
        publishing.mend(workspace)
        files = [path for path in workspace.root.rglob("*") if path.is_file()]
        seen.append(sorted(path.read_text() for path in files))
    assert seen == [["old"] * 4] + [["new"] * 3] * 7


def test_killed_runs_are_marked_failed_and_leftovers_and_old_logs_go(
    original, tmp_path, monkeypatch
):
    workspace = copy_of(original, tmp_path)
    monkeypatch.setattr(housekeeping, "KEPT_RUNS", 1)
    leftovers = [workspace.private / name for name in ("tmp1", "publishing", "build/scratch")]
    for folder in leftovers:
        write_files(folder, {"copy.csv": PEOPLE})
    dead, living = housekeeping.sign_of_life(workspace), housekeeping.sign_of_life(workspace)
    with instance_of(workspace) as instance, dead:
        [first] = instance.get_run_ids()
        for sign in (dead, living):
            tags = housekeeping.tags_for(sign)
            instance.add_run(dg.DagsterRun("job", status=dg.DagsterRunStatus.STARTED, tags=tags))
    assert list(workspace.private.rglob(f"{first}*"))
    with living:
        assert "up to date" in run(workspace).succeeded()
    assert run_statuses(workspace) == ["FAILURE", "STARTED"]
    assert not list(workspace.private.rglob(f"{first}*"))
    assert not any(map(Path.exists, leftovers))


def test_only_the_owner_can_read_unless_the_settings_say_otherwise(original, tmp_path):
    def opened(workspace):
        found = readable_by_others(workspace.root)
        return {p.name: p.stat().st_mode & 0o777 for p in found if "extract" not in p.parts}

    assert opened(original) == {}
    workspace = copy_of(original, tmp_path)
    workspace.warehouse.unlink()
    shared = {"warehouse.duckdb", "phenotrail.toml", "phenotrail-format.json"}
    run(workspace, "--set", "readable_by=group").succeeded()
    assert opened(workspace) == dict.fromkeys(shared, 0o640) | {"models": 0o750}
    run(workspace, "--set", "readable_by=everyone").succeeded()
    assert opened(workspace) == dict.fromkeys(shared, 0o644) | {"models": 0o755}
    workspace.private.chmod(0o755)
    run(workspace).succeeded()
    assert opened(workspace) == {}


def test_files_that_cannot_grow_get_one_line(workspace):
    before = workspace.warehouse.read_bytes()
    command = [Path(sys.executable).with_name("phenotrail"), "run", workspace.root]
    limited = ["sh", "-c", 'ulimit -f 1000; exec "$@"', "sh", *command, "--until", "events"]
    failed = subprocess.run(limited, capture_output=True, text=True)
    assert "Make room and run again" in failed.stderr.splitlines()[-1]
    assert "Traceback" not in failed.stderr
    assert workspace.warehouse.read_bytes() == before


def test_ctrl_c_in_a_query_is_an_interruption_and_no_error():
    timer = threading.Timer(0.05, signal.raise_signal, [signal.SIGINT])
    stopped = pytest.raises(dg.DagsterExecutionInterruptedError)
    with stopped, raise_execution_interrupts(), plain_failures(), database.connect() as connection:
        timer.start()
        connection.execute("select sum(hash(range)) from range(500_000_000)").fetchall()
