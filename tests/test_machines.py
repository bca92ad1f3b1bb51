"""Checkpoints and other processes, as a workspace's steps use them. Celery has a drill."""

import json
import subprocess
import sys
from unittest import mock

import pytest
from helpers import cli, copy_of

from phenotrail.errors import UserError
from phenotrail.ml.calls import Calls
from phenotrail.orchestration import spreading
from phenotrail.orchestration.build import Build
from phenotrail.orchestration.runner import materialise
from phenotrail.orchestration.worker_job import answer

SHORT, ON_WORKERS = "context.steps=12", "machines.fan_out=celery"
LOSSES = "select training_loss from fitted.encoder_losses order by step"


@pytest.fixture
def workspace(finished, tmp_path):
    return copy_of(finished, tmp_path)


def train(workspace, *overrides, stop_at=None, refit=False):
    """The steps that the encoder takes, and its losses."""
    steps = []

    def on_progress(label, done, total):
        if total > 1:
            steps.append(done)
            if done == stop_at:
                raise UserError("Stopped.")

    overrides = ["checkpoint_seconds=0", SHORT, *overrides]
    with Build.open(workspace, on_progress, overrides=overrides, refit=refit) as build:
        materialise(build, ["models.encoder"])
        return steps, [loss for (loss,) in build.connection().sql(LOSSES).fetchall()]


def stopped(workspace):
    with pytest.raises(UserError, match="Stopped"):
        train(workspace, stop_at=8, refit=True)
    [checkpoint] = left_in(workspace)
    return checkpoint


def left_in(workspace):
    return [*workspace.private.glob("checkpoints/*/*"), *workspace.private.glob("calls/*")]


def test_a_stopped_step_resumes_but_never_under_other_settings(workspace):
    _, expected = train(workspace)
    stopped(workspace)
    assert train(workspace) == ([8, 9, 10, 11, 12], expected)
    assert left_in(workspace) == []

    stopped(workspace)
    (workspace.private / "calls/of a killed run").mkdir(parents=True)
    assert train(workspace, "context.learning_rate=0.01")[0] == list(range(1, 13))
    assert left_in(workspace) == []


def test_a_damaged_checkpoint_is_reported_once_and_costs_no_results(workspace):
    published = workspace.warehouse.read_bytes()
    checkpoint = stopped(workspace)
    checkpoint.write_bytes(checkpoint.read_bytes()[:-1])
    error = cli("run", workspace.root, "--set", SHORT).error()
    assert "Training the encoder: its checkpoint was damaged" in error
    assert workspace.warehouse.read_bytes() == published
    assert train(workspace)[0] == list(range(1, 13))


def test_where_work_runs_outdates_nothing(workspace):
    where = [ON_WORKERS, "machines.training_processes=2", "checkpoint_seconds=1"]
    output = cli("run", workspace.root, *(f"--set={setting}" for setting in where)).succeeded()
    assert "Everything was up to date" in output


def test_a_launcher_trains_the_encoder_on_two_machines(workspace, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    _, alone = train(workspace)
    twice = json.dumps(["sh", "-c", '"$@" & "$@"; wait', "sh"])
    where = ["machines.training_machines=2", f"machines.launcher={twice}"]
    _, together = train(workspace, *where, refit=True)
    assert together != alone  # each process has its own dropout
    assert together == pytest.approx(alone, rel=0.05)
    assert left_in(workspace) == []


@pytest.mark.parametrize(
    ("program", "message"), [("false", "did not finish"), ("./absent", "machines.launcher")]
)
def test_a_launcher_that_fails_is_reported(workspace, program, message):
    with pytest.raises(UserError, match=message):
        train(workspace, f'machines.launcher=["{program}"]')
    assert left_in(workspace) == []


def test_workers_answers_give_the_local_tables(workspace, finished, monkeypatch):
    handed_out = []

    def answer_backwards(command, log):
        [calls] = map(Calls, workspace.private.glob("calls/*"))
        handed_out.append((command[-1], len(calls)))
        for index in reversed(range(len(calls))):
            answer(calls, index)
        return mock.Mock()

    monkeypatch.setattr(spreading, "_start", answer_backwards)
    with Build.open(workspace, lambda *_: None, overrides=[ON_WORKERS]) as build:
        build.ledger.forget([("models.subtypes", "t2d"), ("results.stability", "t2d")])
        materialise(build, ["results.stability"])
        for table in ("verdict", "gains", "stability"):
            query = f"from results.{table} order by all"
            assert build.connection().sql(query).fetchall() == finished.sql(query).rows()
    assert handed_out == [("study", 1), ("bootstrap", 3)]
    assert left_in(workspace) == []


def test_workers_that_cannot_be_reached_are_explained(workspace, monkeypatch):
    monkeypatch.delenv("PHENOTRAIL_REDIS_URL", raising=False)
    error = cli("run", workspace.root, "--set", ON_WORKERS, "--set", "bootstraps=2").error()
    assert "Celery workers need" in error


def refuse(item, on_progress):
    raise ValueError(item)


def test_a_workers_error_goes_back_by_file_and_not_through_dagster(tmp_path):
    with Calls.offered(tmp_path, refuse, ["a record"]) as calls:
        answer(calls, 0)
        with pytest.raises(ValueError, match="a record"):
            calls.result(0)


def test_a_step_is_done_once_and_given_up_after_three_deaths(tmp_path):
    with Calls.offered(tmp_path, refuse, ["done", "deadly"]) as calls:
        calls.reply(0, "the first answer")
        answer(calls, 0)
        assert calls.result(0) == "the first answer"
        for _ in range(3):
            with calls.claimed(1):
                pass
        answer(calls, 1)
        with pytest.raises(UserError, match="died 3 times"):
            calls.result(1)


def test_a_killed_runs_processes_stop_and_delete_its_files(tmp_path):
    start = "import sys, time; from pathlib import Path; from phenotrail.ml.calls import Calls\n"

    def process(context, folder):
        code = f"{start}with {context}: print(flush=True); time.sleep(60)"
        started = subprocess.Popen([sys.executable, "-c", code, folder], stdout=subprocess.PIPE)
        assert started.stdout.readline()
        return started

    with process("Calls.offered(Path(sys.argv[1]), len, [0])", tmp_path) as run:
        [folder] = tmp_path.iterdir()
        with process("Calls(Path(sys.argv[1])).while_wanted()", folder) as worker:
            assert Calls(folder).is_wanted()
            run.kill()
            assert worker.wait() == 1
    assert not folder.exists()
