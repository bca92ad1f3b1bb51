"""One additive model for everybody: what subgroups have to beat.

Each input has a slope, and a numeric one also has bends. Each column's penalty is learnt from
the evidence for it (MacKay's updates), so there is nothing to tune.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

_BENDS = 5
_MOST_BENT = 120
_MOST_ROWS = 100_000
_ROUNDS = 10
# How many columns' worth of the shared penalty each column's own starts with.
_POOLING = 1.0
_CHUNK_ROWS = 20_000


@dataclass(frozen=True)
class Additive:
    bent: np.ndarray
    """The inputs that have bends."""
    knots: np.ndarray
    """(bent, _BENDS)."""
    trends: np.ndarray
    """(2, bent, _BENDS): each hinge's own intercept and slope, which are taken out of it."""
    weights: np.ndarray
    """An intercept, the slopes, and the bends."""

    def parts(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The straight and the bent part of each row's score."""
        weights, inputs = torch.tensor(self.weights).to(x), x.shape[1]
        bends = [self.bends(rows) @ weights[1 + inputs :] for rows in x.split(_CHUNK_ROWS)]
        return weights[0] + x @ weights[1 : 1 + inputs], torch.cat(bends)

    def bends(self, x: Tensor) -> Tensor:
        values = x[:, torch.tensor(self.bent), None]
        intercepts, slopes = torch.tensor(self.trends).to(x)
        hinges = (values - torch.tensor(self.knots).to(x)).relu()
        return (hinges - intercepts - slopes * values).flatten(1)


def fit_additive(x: Tensor, y: Tensor, w: Tensor, column: np.ndarray, is_binary: bool) -> Additive:
    """Rows are in random order. Inputs of one `column` share a penalty."""
    x, y, w = x[:_MOST_ROWS], y[:_MOST_ROWS], w[:_MOST_ROWS]
    shape = _bend_shapes(x, y)
    design = torch.cat([torch.ones_like(x[:, :1]), x, shape.bends(x)], dim=1)
    groups = np.concatenate([column, column.max() + 1 + np.repeat(shape.bent, _BENDS)])
    group = torch.tensor(np.unique(groups, return_inverse=True)[1], device=x.device)
    is_bend = torch.arange(len(group), device=x.device) >= x.shape[1]

    weights = torch.zeros(design.shape[1], dtype=torch.float64, device=x.device)
    variances, noise = torch.where(is_bend, 0.01, 0.05).double(), 1.0
    for step in range(_ROUNDS):
        score = design @ weights.float()
        fitted = score.sigmoid() if is_binary else score
        if is_binary or not step:
            curvature = w * (fitted * (1 - fitted)).clamp(min=1e-3) if is_binary else w
            information = ((design * curvature[:, None]).T @ design).double()
        penalties = torch.cat([weights.new_full([1], 1e-2), noise / variances])
        covariance = torch.linalg.inv(information + penalties.diag())
        weights += covariance @ ((design.T @ (w * (y - fitted))).double() - penalties * weights)
        if 0 < step < _ROUNDS - 1:
            used = (1 - penalties * covariance.diag())[1:].clamp(min=1e-6)
            variances = _variances(weights[1:] ** 2, used, group, is_bend)
            if not is_binary:
                errors = w * (y - design @ weights.float()) ** 2
                noise = max(float(errors.sum() / (w.sum() - used.sum()).clamp(min=1)), 1e-3)
    return Additive(shape.bent, shape.knots, shape.trends, weights.cpu().numpy())


def _variances(squares: Tensor, used: Tensor, group: Tensor, is_bend: Tensor) -> Tensor:
    shared = torch.empty_like(squares)
    for kind in (is_bend, ~is_bend):
        shared[kind] = (squares[kind].sum() + 1e-4) / (used[kind].sum() + 0.1)
    members = (group == torch.arange(int(group.max()) + 1, device=group.device)[:, None]).double()
    own_squares, own_used = (members @ squares)[group], (members @ used)[group]
    return ((own_squares + _POOLING * shared) / (own_used + _POOLING)).clamp(1e-6, 25)


def _bend_shapes(x: Tensor, y: Tensor) -> Additive:
    sample, outcome = x[:5000].cpu().numpy().astype(np.float64), y[:5000].cpu().numpy()
    varied = np.flatnonzero([len(np.unique(values)) > 2 for values in sample.T])
    signal = sum(np.abs((outcome - outcome.mean()) @ sample[:, varied] ** p) for p in (1, 2))
    bent = np.sort(varied[np.argsort(-signal, kind="stable")[:_MOST_BENT]])
    values = sample[:, bent, None]
    shares = np.linspace(0.08, 0.92, _BENDS)
    knots = np.array([np.quantile(sample[:, i], shares) for i in bent]).reshape(-1, _BENDS)
    hinges, centred = np.maximum(values - knots, 0), values - values.mean(axis=0)
    slopes = (hinges * centred).sum(axis=0) / (centred**2).sum(axis=0)
    trends = np.stack([(hinges - slopes * values).mean(axis=0), slopes])
    return Additive(bent, knots, trends, np.empty(0))
