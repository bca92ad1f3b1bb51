"""The paper's network: a 40-20 sigmoid embedding, a softmax gate and linear local predictors."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from sklearn.cluster import KMeans
from torch import Tensor
from torch.nn import functional

from phenotrail.ml.dmnn import experts
from phenotrail.ml.dmnn.outputs import Outputs, Trials

HIDDEN = (40, 20)
_VALIDATION_SHARE = 0.1
# The paper gives none of the rest.
_CORRUPTION = 0.2
_PRETRAINING_STEPS, _PRETRAINING_RATE = 300, 0.01
_BATCH, _RATE, _MOMENTUM, _L2 = 128, 0.1, 0.9, 1e-4
_CHECKS, _STEPS_PER_CHECK, _PATIENCE = 60, 25, 8
_MOST_ROWS_CLUSTERED = 20_000


@dataclass(frozen=True)
class Network:
    """Each layer's last row is its bias."""

    first: np.ndarray
    second: np.ndarray
    gate: np.ndarray
    predictors: np.ndarray

    def outputs(self, x: Tensor, is_binary: bool) -> Outputs:
        layers = (self.first, self.second, self.gate, self.predictors)
        return _forward([torch.tensor(layer).to(x) for layer in layers], x, is_binary)[0]


def gate_weighted_loss(shares: Tensor, scores: Tensor, y: Tensor, is_binary: bool) -> Tensor:
    """Equation 1, for each row. The paper's cross-entropy has a misprint; this is the usual one."""
    targets = y[:, None].expand_as(scores)
    if is_binary:
        local = functional.binary_cross_entropy_with_logits(scores, targets, reduction="none")
        return (shares * local).sum(dim=1)
    return (shares * (scores - targets) ** 2).sum(dim=1)


def fit_paper(
    x: Tensor, y: Tensor, w: Tensor, is_binary: bool, ks: range, generator: torch.Generator
) -> tuple[Network, Trials]:
    """Rows are in random order."""
    cut = len(y) - max(int(len(y) * _VALIDATION_SHARE), 1)
    validation = experts.Rows(x[cut:], y[cut:], w[cut:], is_binary)

    def layer(inputs: int, outputs: int) -> Tensor:
        weights = torch.randn(inputs + 1, outputs, generator=generator) / inputs**0.5
        return weights.to(x).requires_grad_()

    def descend(
        optimiser: torch.optim.Optimizer,
        steps: int,
        loss: Callable[[Tensor], Tensor],
        rows: int = cut,
    ) -> None:
        for batch in torch.randint(rows, (steps, _BATCH), generator=generator).to(x.device):
            optimiser.zero_grad()
            loss(batch).backward()
            optimiser.step()

    encoder = [layer(x.shape[1], HIDDEN[0]), layer(*HIDDEN)]
    decoder = [layer(*HIDDEN[::-1]), layer(HIDDEN[0], x.shape[1])]

    def reconstruction(batch: Tensor) -> Tensor:
        noise = torch.randn(len(batch), x.shape[1], generator=generator).to(x)
        hidden = _through([*encoder, decoder[0]], x[batch] + _CORRUPTION * noise)
        return functional.mse_loss(_affine(decoder[1], hidden), x[batch])

    descend(
        torch.optim.Adam([*encoder, *decoder], _PRETRAINING_RATE),
        _PRETRAINING_STEPS,
        reconstruction,
    )
    codes = _through(encoder, x[: min(cut, _MOST_ROWS_CLUSTERED)]).detach().cpu().numpy()

    def fit(k: int) -> tuple[list[Tensor], Tensor]:
        layers = [each.detach().clone().requires_grad_() for each in encoder]
        layers += [layer(HIDDEN[1], k), layer(HIDDEN[1], k)]
        clusters = min(k, len(np.unique(codes, axis=0)))
        labels = (
            torch.tensor(KMeans(clusters, random_state=0).fit_predict(codes)).long().to(x.device)
        )

        def gate_loss(batch: Tensor) -> Tensor:
            logits = _affine(layers[2], _through(layers[:2], x[batch]))
            return functional.cross_entropy(logits, labels[batch])

        def final_loss(batch: Tensor) -> Tensor:
            found, scores = _forward(layers, x[batch], is_binary)
            return (w[batch] * gate_weighted_loss(found.shares, scores, y[batch], is_binary)).mean()

        descend(
            torch.optim.Adam(layers[:3], _PRETRAINING_RATE),
            _PRETRAINING_STEPS // 3,
            gate_loss,
            len(codes),
        )
        rate = _RATE if is_binary else _RATE / 5
        optimiser = torch.optim.SGD(layers, rate, _MOMENTUM, weight_decay=_L2)
        checks: list[tuple[list[Tensor], Tensor]] = []
        for _ in range(_CHECKS):
            descend(optimiser, _STEPS_PER_CHECK, final_loss)
            now = [each.detach().clone() for each in layers]
            errors = experts.losses(
                _forward(now, validation.x, is_binary)[0].prediction, validation
            )
            is_best = not checks or errors.mean() < checks[0][1].mean()
            checks = [(now, errors)] if is_best else [*checks, checks[0]]
            if len(checks) > _PATIENCE:
                break
        return checks[0]

    fits = {k: fit(k) for k in ks}
    first, second, gate, predictors = min(fits.values(), key=lambda found: float(found[1].mean()))[
        0
    ]
    sizes = (
        _affine(gate, _through([first, second], x)).argmax(dim=1).bincount(minlength=gate.shape[1])
    )
    order = sizes.argsort(descending=True, stable=True)
    layers = (first, second, gate[:, order], predictors[:, order])
    errors = {k: found[1] for k, found in fits.items()}
    return Network(*(each.cpu().numpy() for each in layers)), Trials.of(errors)


def _forward(layers: list[Tensor], x: Tensor, is_binary: bool) -> tuple[Outputs, Tensor]:
    embedding = _through(layers[:2], x)
    shares, scores = _affine(layers[2], embedding).softmax(dim=1), _affine(layers[3], embedding)
    local = scores.sigmoid() if is_binary else scores
    return Outputs((shares * local).sum(dim=1), shares, embedding), scores


def _through(layers: list[Tensor], x: Tensor) -> Tensor:
    for layer in layers:
        x = _affine(layer, x).sigmoid()
    return x


def _affine(layer: Tensor, x: Tensor) -> Tensor:
    return x @ layer[:-1] + layer[-1]
