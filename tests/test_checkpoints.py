"""Training that is killed, and the files from which it goes on."""

import multiprocessing
import os
import signal
from functools import partial
from unittest import mock

import numpy as np
import pytest
import torch
from transformers import BertModel

from phenotrail.ml import training
from phenotrail.ml.checkpoints import Checkpoint, DamagedCheckpoint
from phenotrail.ml.classifiers import EarlyStopping, fit_fold
from phenotrail.ml.condition_encoder import train_on_contexts
from phenotrail.ml.encoder import encoder_config
from phenotrail.ml.pretraining import pretrain
from phenotrail.ml.ragged import Ragged
from phenotrail.ml.tokenizer import CLS, SEP
from phenotrail.ml.training import Schedule

CONFIG, CPU = encoder_config(40, 16, 32, 2, 4), torch.device("cpu")
RNG = np.random.default_rng(0)
CORPUS = Ragged.from_lists([[CLS, *RNG.integers(10, 40, 1 + n % 13), SEP] for n in range(200)])
COMPANY, IS_CASE = RNG.normal(size=(200, 3)).astype("f4"), RNG.random(200) < 0.5
no_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")


def pretraining(*rest, device=CPU):
    return pretrain(CONFIG, CORPUS, Schedule(3, 0, 1e-2, 32), 0, device, *rest)


def contexts(*rest, device=CPU):
    return train_on_contexts(CONFIG, CORPUS, COMPANY, np.ones(200), 20, 1e-2, 0, device, *rest)


def classifier(*rest, device=CPU):
    """On noise, so that it stops early and its best weights are not its last."""
    torch.manual_seed(0)
    data = (BertModel(CONFIG, add_pooling_layer=False), CORPUS, IS_CASE, np.arange(200) % 5)
    rules = (Schedule(20, 0, 1e-2, 16, warmup=0.05), EarlyStopping(0.4, 4))
    result = fit_fold(*data, *rules, 0, device, 0, *rest)
    assert result.checks[-1].epoch < 20
    return result.model, result.checks


def steps_and_outcome(train, checkpoint):
    steps = []
    model, history = train(lambda step, _: steps.append(step), checkpoint)
    return steps, (history, {name: value.tolist() for name, value in model.state_dict().items()})


def train_until_killed(train, checkpoint, last_step):
    torch.set_num_threads(1)  # a fork has lost its parent's threads
    train(lambda step, _: step > last_step and os.kill(os.getpid(), signal.SIGKILL), checkpoint)


@pytest.fixture
def one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
@pytest.mark.parametrize("train", [pretraining, contexts, classifier])
def test_killed_training_goes_on_to_the_same_result(train, tmp_path, one_thread):
    steps, expected = steps_and_outcome(train, None)
    checkpoint, stop = Checkpoint(tmp_path / "state", 0), len(steps) - 5
    fork = multiprocessing.get_context("fork")
    killed = fork.Process(target=train_until_killed, args=(train, checkpoint, stop), daemon=True)
    killed.start()
    killed.join(120)
    assert killed.exitcode == -signal.SIGKILL
    assert steps_and_outcome(train, checkpoint) == (steps[stop:], expected)
    assert steps_and_outcome(train, checkpoint) == ([], expected)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=no_gpu)])
@pytest.mark.parametrize("train", [pretraining, contexts, classifier])
def test_replayed_steps_go_on_to_the_same_result(train, device, tmp_path, monkeypatch):
    """It is stopped by an exception, as a process that uses CUDA cannot fork."""
    if device == "cpu":  # it takes a GPU's branch, but for the recording itself
        monkeypatch.setattr(training, "_can_replay", lambda device: True)
        monkeypatch.setattr(training, "_Replayed", partial)
    train = partial(train, device=torch.device(device))
    steps, expected = steps_and_outcome(train, None)
    checkpoint, stop = Checkpoint(tmp_path / "state", 0), len(steps) - 5
    with pytest.raises(KeyboardInterrupt):
        train(mock.Mock(side_effect=[*[None] * stop, KeyboardInterrupt]), checkpoint)
    assert steps_and_outcome(train, checkpoint) == (steps[stop:], expected)


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-1], lambda data: data[:-99] + b"!" + data[-98:]],
    ids=["emptied", "cut short", "one byte changed"],
)
def test_damage_is_noticed(damage, tmp_path):
    checkpoint = Checkpoint(tmp_path / "state", 0)
    checkpoint.write({"weights": torch.ones(100)})
    checkpoint.path.write_bytes(damage(checkpoint.path.read_bytes()))
    with pytest.raises(DamagedCheckpoint):
        checkpoint.read()


def test_a_failed_write_leaves_the_last_state(tmp_path, monkeypatch):
    checkpoint = Checkpoint(tmp_path / "state", 0)
    checkpoint.write({"step": torch.tensor(1)})
    monkeypatch.setattr(os, "fsync", mock.Mock(side_effect=OSError("No space left")))
    with pytest.raises(OSError, match="No space"):
        checkpoint.write({"step": torch.tensor(2)})
    assert checkpoint.read() == {"step": 1}
