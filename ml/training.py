"""The optimisation loop that pretraining and fine-tuning share (paper, appendix A.2)."""

from __future__ import annotations

import math
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor

from phenotrail.ml.checkpoints import Checkpoint
from phenotrail.ml.data_parallel import SharedLoss, is_first_process, is_parallel
from phenotrail.ml.training_state import Course, restore, state_of

_STEPS_BETWEEN_READS = 64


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


def optimise(
    model: torch.nn.Module,
    loss_of: Callable[[Tensor], Tensor],
    examples: int,
    schedule: Schedule,
    rng: np.random.Generator,
    course: Course | None = None,
    checkpoint: Checkpoint | None = None,
) -> Iterator[tuple[int, Tensor]]:
    """Take AdamW steps on shuffled batches of example numbers, yielding each step and its loss.

    On a GPU, `loss_of` is recorded once and replayed, so it must not read values back, and its
    shapes must not vary. Reading a loss waits for the GPU: use `read_losses`, and not too often.

    With a checkpoint, only the steps after it are taken, and `course` is first put back as it
    was then. Under torchrun, each process takes a part of every batch.
    """
    course = course or Course()
    parameters = list(model.parameters())
    device = parameters[0].device
    groups: list[dict[str, Any]] = [
        {"params": [p for p in parameters if p.ndim > 1]},
        {"params": [p for p in parameters if p.ndim == 1], "weight_decay": 0.0},
    ]
    rate, is_cuda = torch.zeros((), device=device), device.type == "cuda"
    optimiser = torch.optim.AdamW(
        groups, rate, weight_decay=schedule.weight_decay, fused=True, capturable=is_cuda
    )
    # This comes first, as it notes the seed, which restoring replaces.
    shared = SharedLoss(model, loss_of, course.dropout) if is_parallel() else None
    # A recorded step keeps the addresses of the optimiser's tensors, so it must come after this.
    if checkpoint and (state := checkpoint.read()):
        restore(state, model, optimiser, course)

    def take_step(batch: Tensor) -> Tensor:
        optimiser.zero_grad()
        loss = (shared or loss_of)(batch)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(parameters, 1.0, foreach=True)
        optimiser.step()
        return loss.detach()

    run = _Replayed(take_step) if _can_replay(device) else take_step
    steps = schedule.steps(examples)
    taken, saved_at = len(course.losses), time.monotonic()
    batches = islice(_shuffled_batches(examples, schedule.batch_size, rng, device), taken, steps)
    for step, batch in enumerate(batches, start=taken + 1):
        if course.is_over:
            break
        if shared:
            shared.draw_for(step)
        rate.fill_(schedule.rate_at(step, steps))
        loss = run(batch)
        course.losses.append(loss)
        if step % _STEPS_BETWEEN_READS == 0:
            read_losses([loss])
        yield step, loss
        if checkpoint and is_first_process():
            is_last = course.is_over or step == steps
            if is_last or time.monotonic() - saved_at >= checkpoint.every_seconds:
                checkpoint.write(state_of(model, optimiser, course))
                saved_at = time.monotonic()


def read_losses(losses: list[Tensor]) -> list[float]:
    values = torch.stack(losses).tolist() if losses else []
    if not all(map(math.isfinite, values)):
        raise FloatingPointError("Training diverged. Lower its learning_rate.")
    return values


def _can_replay(device: torch.device) -> bool:
    return device.type == "cuda" and not is_parallel()


class _Replayed:
    """A step as one CUDA graph: launching its hundreds of small kernels costs more than they do."""

    def __init__(self, take_step: Callable[[Tensor], Tensor]) -> None:
        self._take_step, self._steps_taken = take_step, 0
        self._graph, self._stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()

    def __call__(self, batch: Tensor) -> Tensor:
        self._steps_taken += 1
        if self._steps_taken == 1:  # the optimiser and the libraries set themselves up
            self._stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._stream), warnings.catch_warnings():
                warnings.filterwarnings("ignore", "This instance was constructed with capturable")
                loss = self._take_step(batch)
            torch.cuda.synchronize()
            return loss.clone()
        if self._steps_taken == 2:
            self._batch = batch.clone()
            with torch.cuda.graph(self._graph, stream=self._stream):
                self._loss = self._take_step(self._batch)
        self._batch.copy_(batch)
        self._graph.replay()
        return self._loss.clone()


def _shuffled_batches(
    examples: int, size: int, rng: np.random.Generator, device: torch.device
) -> Iterator[Tensor]:
    """All of one size: an epoch's last batch is filled up from its first."""
    size = min(size, examples)
    while True:
        order = np.resize(rng.permutation(examples), (math.ceil(examples / size), size))
        yield from torch.from_numpy(order).to(device)
