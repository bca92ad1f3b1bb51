"""Two CPU processes on loopback, against one."""

import os
import subprocess
from functools import partial

import numpy as np
import pytest
import shared_training
from helpers import ROOT

from phenotrail.ml.calls import Calls
from phenotrail.ml.checkpoints import Checkpoint
from phenotrail.ml.torchrun import command


@pytest.fixture(scope="module")
def in_two(tmp_path_factory):
    folder = tmp_path_factory.mktemp("it's shared")
    train = partial(shared_training.everything, Checkpoint(folder / "state", 0))
    path = os.pathsep.join([str(ROOT / "tests"), *filter(None, [os.environ.get("PYTHONPATH")])])
    with Calls.offered(folder, train, ["cpu"]) as calls:
        variables = os.environ | {"PYTHONPATH": path}
        subprocess.run(command(calls, 2, 1), check=True, env=variables, timeout=600)
        _, found = calls.result(0)
    assert found["processes"] == 2
    return found


def test_each_step_is_that_of_one_process_even_if_a_batch_does_not_divide(in_two):
    expected = [shared_training.without_noise(size) for size in (1, 7)]
    np.testing.assert_allclose(in_two["without noise"], expected, atol=1e-5)


def test_pretraining_reaches_the_loss_of_one_process(in_two):
    _, alone = shared_training.pretraining(120)
    one, two = np.mean(alone[-20:]), np.mean(in_two["pretraining"][-20:])
    assert one < np.log(4.5)  # without context, it would stay at log(8)
    assert two == pytest.approx(one, rel=0.03)


def test_two_processes_resume_to_the_same_losses(in_two):
    assert in_two["resumed"] == (6, in_two["uninterrupted"])


def test_the_processes_import_nothing_of_the_pipeline(in_two):
    assert not in_two["imported"] & {"dagster", "dbt", "duckdb", "polars", "numba", "umap"}


def test_torchrun_does_not_wait_for_other_machines_once_its_run_has_gone(tmp_path):
    (tmp_path / "wanted").touch()  # and nobody holds its lock
    assert subprocess.run(command(Calls(tmp_path), 1, 2), timeout=120).returncode == 1
    assert not tmp_path.exists()
