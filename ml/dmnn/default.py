"""The default recipe: the fewest subgroups that predict unseen rows as well as any number."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product

import numpy as np
import torch
from torch import Tensor

from phenotrail.ml.dmnn import experts
from phenotrail.ml.dmnn.additive import Additive, fit_additive
from phenotrail.ml.dmnn.experts import Rows
from phenotrail.ml.dmnn.outputs import Outputs, Trials

_VALIDATION_SHARE = 0.25
_MOST_SEARCH_ROWS = 40_000
_STARTS, _FINALISTS = 16, 3
_SMALLEST_SHARE = 0.02
# In standard errors: how clearly subgroups must beat one model, and a larger K a smaller.
_BEATS_ONE, _BEATS_FEWER = 2.0, 1.5


@dataclass(frozen=True)
class LinearMixture:
    additive: Additive
    mixture: np.ndarray
    """The subgroups' gate and predictors."""
    others: np.ndarray
    """Other starts. Their average picks up interactions that are no subgroup."""
    blend: np.ndarray
    """The weights of those three in a prediction."""

    def outputs(self, x: Tensor, is_binary: bool) -> Outputs:
        extended, additive = _extended(self.additive, x, is_binary)
        mixture, others = (torch.tensor(m).to(x) for m in (self.mixture, self.others))
        parts = _parts(additive, mixture, others, extended, is_binary)
        gates, scores = (mixture @ extended.T)[:, :, 0]
        shares = gates.softmax(dim=0)
        return Outputs(
            prediction=torch.tensor(self.blend).to(x) @ parts,
            shares=shares.T,
            features=torch.cat([gates, scores * shares]).T,
        )


def fit_default(
    x: Tensor,
    y: Tensor,
    w: Tensor,
    column: np.ndarray,
    is_binary: bool,
    ks: range,
    generator: torch.Generator,
) -> tuple[LinearMixture, Trials]:
    """Rows are in random order. Starts are ranked on the training rows, and K on the others."""
    searched = min(len(y), _MOST_SEARCH_ROWS)
    cut = searched - max(int(searched * _VALIDATION_SHARE), 1)
    additive = fit_additive(x[:cut], y[:cut], w[:cut], column, is_binary)
    extended, alone = _extended(additive, x[:searched], is_binary)
    rows = Rows(extended, y[:searched], w[:searched], is_binary)
    training, validation = rows[:cut], rows[cut:]
    noise = 1.0 if is_binary else max(float((alone - rows.y).square().mean()), 0.02)
    shared = torch.tensor([*additive.weights[: x.shape[1] + 1], 1]).to(x)

    def train(mixtures: Tensor, rows: Rows, steps: int, batch_size: int, rate: float) -> Tensor:
        return experts.train(mixtures, rows, steps, batch_size, rate, generator, noise)

    def best(mixtures: Tensor, count: int) -> Tensor:
        return mixtures[:, :, experts.penalised_losses(mixtures, training, noise).argsort()[:count]]

    # A few dozen rows are learnt by heart long before the usual number of steps.
    steps = min(250, max(cut // 2, 20))
    found = {1: torch.stack([torch.zeros_like(shared), shared])[:, None, None]}
    errors, crowds = {1: experts.losses(alone[cut:], validation)}, {}
    for k in sorted({*ks, 3} - {1}):
        starts = experts.random_starts(k, _STARTS * max(k - 2, 1), shared, generator)
        crowds[k] = train(starts, training, steps, 256, 0.06)
        found[k] = best(train(best(crowds[k], _FINALISTS), training, steps // 2, 2048, 0.05), 1)
        errors[k] = experts.losses(
            experts.predictions(found[k], validation.x, is_binary)[0], validation
        )
        if k >= 3 and len(ks) > 1 and not _beats(errors[k], errors[k - 1], 0.5):
            break
    usable = [k for k in found if k in ks and _smallest(found[k], rows) >= _SMALLEST_SHARE]
    k = ks[0] if len(ks) == 1 else _fewest(errors, usable)

    parts = _parts(alone[cut:], found[k], crowds[3], validation.x, is_binary)
    blend = _blend(parts, validation, noise, has_subgroups=k > 1)
    additive = fit_additive(x, y, w, column, is_binary)
    everyone = Rows(_extended(additive, x, is_binary)[0], y, w, is_binary)
    longer = int(np.clip(len(y) / _MOST_SEARCH_ROWS, 1, 8))
    mixture = train(found[k], everyone, steps * longer // 2, 4096, 0.03)
    others = train(crowds[3], everyone, steps * longer // 2, 256, 0.04)
    order = _sizes(mixture, everyone).argsort(descending=True, stable=True)
    model = LinearMixture(additive, mixture[:, order].cpu().numpy(), others.cpu().numpy(), blend)
    return model, Trials.of(errors)


def _extended(additive: Additive, x: Tensor, is_binary: bool) -> tuple[Tensor, Tensor]:
    """The columns that mixtures read, and the additive model's prediction."""
    straight, bent = additive.parts(x)
    extended = torch.cat([torch.ones_like(x[:, :1]), x, bent[:, None]], dim=1)
    return extended, (straight + bent).sigmoid() if is_binary else straight + bent


def _parts(additive: Tensor, mixture: Tensor, others: Tensor, x: Tensor, is_binary: bool) -> Tensor:
    mixed = (experts.predictions(each, x, is_binary).mean(dim=0) for each in (mixture, others))
    return torch.stack([additive, *mixed])


def _sizes(mixture: Tensor, rows: Rows) -> Tensor:
    labels = (mixture[0, :, 0] @ rows.x.T).argmax(dim=0)
    return labels.bincount(minlength=mixture.shape[1]) / len(rows)


def _smallest(mixture: Tensor, rows: Rows) -> float:
    return float(_sizes(mixture, rows).min())


def _beats(errors: Tensor, others: Tensor, standard_errors: float) -> bool:
    gains = others - errors
    return len(gains) > 1 and bool(gains.mean() > standard_errors * gains.std() / len(gains) ** 0.5)


def _fewest(errors: dict[int, Tensor], usable: list[int]) -> int:
    best = min(usable, key=lambda k: float(errors[k].mean()))
    better = [k for k in usable if _beats(errors[k], errors[1], _BEATS_ONE)]
    return next((k for k in better if not _beats(errors[best], errors[k], _BEATS_FEWER)), 1)


def _blend(parts: Tensor, validation: Rows, noise: float, has_subgroups: bool) -> np.ndarray:
    """The posterior mean of the weights. With few rows to go by, the additive model leads."""
    grid = [(10 - b - c, b, c) for b, c in product(range(11), repeat=2) if b + c <= 10]
    blends = parts.new_tensor([each for each in grid if has_subgroups or not each[1]]) / 10
    evidence = -experts.losses(blends @ parts, validation).sum(dim=1) / noise
    chances = (evidence + 2 * (blends[:, 0] + 0.2).log()).double().softmax(dim=0)
    blend: np.ndarray = (chances @ blends.double()).cpu().numpy()
    return blend / blend.sum()
