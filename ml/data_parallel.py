"""One process's share of each training step, under DistributedDataParallel."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, distributed
from torch.nn.parallel import DistributedDataParallel

from phenotrail.ml.encoder import Dropout


def is_parallel() -> bool:
    return distributed.is_available() and distributed.is_initialized()


def is_first_process() -> bool:
    return not is_parallel() or distributed.get_rank() == 0


class SharedLoss:
    """A whole batch's loss and gradients, of which this process computes a part."""

    def __init__(
        self, model: torch.nn.Module, loss_of: Callable[[Tensor], Tensor], dropout: Dropout
    ) -> None:
        self._loss_of = DistributedDataParallel(_Loss(model, loss_of))
        self._rank, self._processes = distributed.get_rank(), distributed.get_world_size()
        self._seed, self._dropout = torch.initial_seed(), dropout

    def draw_for(self, step: int) -> None:
        """Give this process random numbers of its own, which no checkpoint needs to hold."""
        [seed] = np.random.SeedSequence([self._seed, step, self._rank]).generate_state(1)
        torch.manual_seed(int(seed))
        self._dropout.pool = torch.empty(0)

    def __call__(self, batch: Tensor) -> Tensor:
        own = batch.tensor_split(self._processes)[self._rank]
        # A process without examples must still join in, so it takes one and gives it no weight.
        weight = len(own) * self._processes / len(batch)
        loss: Tensor = weight * self._loss_of(own if len(own) else batch[:1])
        total = loss.detach().clone()
        distributed.all_reduce(total)
        return total / self._processes + (loss - loss.detach())


class _Loss(torch.nn.Module):
    """DistributedDataParallel averages the gradients of only what goes through `forward`."""

    def __init__(self, model: torch.nn.Module, loss_of: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.model, self._loss_of = model, loss_of

    def forward(self, batch: Tensor) -> Tensor:
        return self._loss_of(batch)
