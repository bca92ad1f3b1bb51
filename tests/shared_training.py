"""Trainings for test_torchrun.py, in a module that torchrun's processes can import."""

import sys
from contextlib import suppress
from dataclasses import replace

import numpy as np
import torch

from phenotrail.ml import condition_encoder  # noqa: F401  For what it imports.
from phenotrail.ml.encoder import encoder_config
from phenotrail.ml.pretraining import pretrain
from phenotrail.ml.ragged import Ragged
from phenotrail.ml.tokenizer import CLS, SEP
from phenotrail.ml.training import Schedule, optimise


def without_noise(batch_size):
    """With no dropout or masking, sharing out a batch may change only the rounding."""
    torch.manual_seed(0)
    x, y, model = torch.randn(40, 3), torch.randn(40, 1), torch.nn.Linear(3, 1)

    def loss_of(indices):
        return (model(x[indices]) - y[indices]).square().mean()

    schedule, rng = Schedule(9, 12, 0.1, batch_size), np.random.default_rng(0)
    return [float(loss) for _, loss in optimise(model, loss_of, 40, schedule, rng)]


def pretraining(steps, *rest):
    """A sequence draws on one of two sets of four words, so the loss levels off near log(4)."""
    words = np.random.default_rng(0).integers(4, size=(1920, 8))
    corpus = Ragged.from_lists([[CLS, *(10 + n % 2 * 4 + row), SEP] for n, row in enumerate(words)])
    config = encoder_config(40, 16, 32, 1, 4)
    return pretrain(config, corpus, Schedule(4, steps, 5e-3), 3, torch.device("cpu"), *rest)


def stop_after_five(step, steps):
    if step > 5:
        raise InterruptedError


def everything(checkpoint, device, on_progress):
    model, losses = pretraining(120, on_progress)
    with suppress(InterruptedError):
        pretraining(10, stop_after_five, checkpoint)
    resumed_steps = []
    seldom = replace(checkpoint, every_seconds=3600)
    _, resumed = pretraining(10, lambda step, _: resumed_steps.append(step), seldom)
    return model, {
        "processes": torch.distributed.get_world_size(),
        "without noise": [without_noise(size) for size in (1, 7)],
        "pretraining": losses,
        "uninterrupted": pretraining(10)[1],
        "resumed": (resumed_steps[0], resumed),
        "imported": {name.partition(".")[0] for name in sys.modules},
    }
