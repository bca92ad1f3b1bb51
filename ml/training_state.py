"""Everything that a training carries from one step to the next."""

from __future__ import annotations

from dataclasses import dataclass, field

import torch
from torch import Tensor

from phenotrail.ml.checkpoints import under, within
from phenotrail.ml.encoder import Dropout


@dataclass
class Course:
    """What is not in the model or its optimiser. A loop that keeps more would not resume."""

    dropout: Dropout = field(default_factory=Dropout)
    losses: list[Tensor] = field(default_factory=list)
    """One for each step so far."""
    checks: list[list[float]] = field(default_factory=list)
    best_weights: dict[str, Tensor] = field(default_factory=dict)
    is_over: bool = False
    """Set it to stop early."""


def state_of(
    model: torch.nn.Module, optimiser: torch.optim.Optimizer, course: Course
) -> dict[str, Tensor]:
    state = {
        "random": torch.get_rng_state(),
        "dropout": course.dropout.pool,
        "losses": torch.stack(course.losses),
        "checks": torch.tensor(course.checks, dtype=torch.float64),
        "is_over": torch.tensor(course.is_over),
    }
    if (device := next(model.parameters()).device).type == "cuda":
        state["gpu_random"] = torch.cuda.get_rng_state(device)
    for index, moments in optimiser.state_dict()["state"].items():
        state |= under(f"optimiser/{index}", moments)
    weights = dict[str, Tensor](model.named_parameters())
    return state | under("weights", weights) | under("best", course.best_weights)


def restore(
    state: dict[str, Tensor],
    model: torch.nn.Module,
    optimiser: torch.optim.Optimizer,
    course: Course,
) -> None:
    weights, device = dict(model.named_parameters()), next(model.parameters()).device
    with torch.no_grad():
        for name, weight in weights.items():
            weight.copy_(state[f"weights/{name}"])
    moments = {index: within(f"optimiser/{index}", state) for index in range(len(weights))}
    # Loading copies the groups, whose rate must stay the tensor that the schedule sets.
    rates = [group["lr"] for group in optimiser.param_groups]
    optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
    for group, rate in zip(optimiser.param_groups, rates, strict=True):
        group["lr"] = rate
    torch.set_rng_state(state["random"].clone())
    if device.type == "cuda" and "gpu_random" in state:  # it may have begun on a CPU
        torch.cuda.set_rng_state(state["gpu_random"].clone(), device)
    course.dropout.pool = state["dropout"].clone()
    course.losses = list(state["losses"].to(device))
    course.checks = state["checks"].tolist()
    course.best_weights = within("best", state)
    course.is_over = bool(state["is_over"])
