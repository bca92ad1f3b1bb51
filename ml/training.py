"""The optimisation loop that pretraining and fine-tuning share (paper, appendix A.2)."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import torch


@dataclass(frozen=True)
class Schedule:
    epochs: float
    max_steps: int
    """0 for no limit."""
    learning_rate: float
    batch_size: int = 64
    warmup: float = 0.25
    weight_decay: float = 0.01

    def steps_per_epoch(self, examples: int) -> int:
        return math.ceil(examples / self.batch_size)

    def steps(self, examples: int) -> int:
        steps = math.ceil(self.epochs * self.steps_per_epoch(examples))
        return min(steps, self.max_steps or steps)

    def rate_at(self, step: int, steps: int) -> float:
        """A linear rise over the warm-up, then a linear fall. Steps count from 1."""
        peak = max(1, round(self.warmup * steps))
        return self.learning_rate * min(step / peak, (steps - step + 1) / (steps - peak + 1))


@contextmanager
def repeatable(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch and use its deterministic kernels, leaving the caller's state as it was."""
    is_cuda = device.type == "cuda"
    was_deterministic = torch.are_deterministic_algorithms_enabled()
    with torch.random.fork_rng(devices=[device] if is_cuda else []):
        torch.manual_seed(seed)
        if is_cuda:
            os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
            torch.use_deterministic_algorithms(True)
        try:
            yield
        finally:
            if is_cuda:
                torch.use_deterministic_algorithms(was_deterministic)


def optimise(
    model: torch.nn.Module,
    loss_of: Callable[[np.ndarray], torch.Tensor],
    examples: int,
    schedule: Schedule,
    rng: np.random.Generator,
) -> Iterator[tuple[int, float]]:
    """Take AdamW steps on shuffled batches of example numbers, yielding each step and its loss."""
    parameters = list(model.parameters())
    groups: list[dict[str, Any]] = [
        {"params": [p for p in parameters if p.ndim > 1]},
        {"params": [p for p in parameters if p.ndim == 1], "weight_decay": 0.0},
    ]
    optimiser = torch.optim.AdamW(groups, weight_decay=schedule.weight_decay, fused=True)
    steps = schedule.steps(examples)
    batches = islice(_shuffled_batches(examples, schedule.batch_size, rng), steps)
    for step, batch in enumerate(batches, start=1):
        for group in optimiser.param_groups:
            group["lr"] = schedule.rate_at(step, steps)
        optimiser.zero_grad()
        loss = loss_of(batch)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(parameters, 1.0, foreach=True)
        optimiser.step()
        if not math.isfinite(value := loss.item()):
            raise FloatingPointError("Training diverged. Lower its learning_rate.")
        yield step, value


def _shuffled_batches(examples: int, size: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    while True:
        yield from np.split(rng.permutation(examples), range(size, examples, size))
