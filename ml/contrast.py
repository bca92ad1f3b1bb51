"""The few directions in which cases vary more than their controls do.

Ageing, unrelated illness and coding habits vary among controls as well, and so cancel out.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from phenotrail.ml.histories import Histories

DIRECTIONS = 8
_EMBEDDING_AXES = 64
_MAX_OWN_AXES = 1500
_MIN_OWN_USES = 20
_OWN_RIDGE, _EMBEDDING_RIDGE = 20, 100
# Less spread than this among controls is chance.
_MIN_CONTROL_SPREAD = 0.15
# The width, shift and weight of the whole record, and of five-year windows cut in two ways.
_VIEWS = ((400, -200, 0.5), (5, 0, 1), (5, 2.5, 1))


@dataclass(frozen=True)
class Basis:
    """A condition's features: its embedding's main axes, and an axis of its own if it is common."""

    own: np.ndarray
    """The names of the common conditions."""
    centre: np.ndarray
    axes: np.ndarray
    """(hidden, axes). Without an encoder there are none."""

    @classmethod
    def of(cls, histories: Histories, embeddings: np.ndarray) -> Basis:
        uses = np.bincount(histories.condition, minlength=len(histories.names))
        common = np.argsort(-uses, kind="stable")[:_MAX_OWN_AXES]
        own = np.sort(histories.names[common[uses[common] >= _MIN_OWN_USES]])
        weights = uses / uses.sum()
        centre = weights @ embeddings
        scaled = (embeddings - centre) * np.sqrt(weights)[:, None]
        _, spreads, axes = np.linalg.svd(scaled[uses > 0], full_matrices=False)
        spreads, axes = spreads[:_EMBEDDING_AXES], axes[:_EMBEDDING_AXES]
        return cls(own, centre, axes.T / (np.sqrt((spreads**2).sum()) + 1e-9))

    def features(self, names: np.ndarray, embeddings: np.ndarray) -> sparse.csr_array:
        rows = np.flatnonzero(np.isin(names, self.own))
        places = (rows, np.searchsorted(self.own, names[rows]))
        own = sparse.csr_array((np.ones(len(rows)), places), (len(names), len(self.own)))
        shared = np.column_stack([np.ones(len(names)), (embeddings - self.centre) @ self.axes])
        return sparse.hstack([own, sparse.csr_array(shared)], format="csr")

    @property
    def ridge(self) -> np.ndarray:
        """For each feature, in records: how much evidence a weight needs."""
        shared = np.full(self.axes.shape[1], _EMBEDDING_RIDGE)
        return np.concatenate([np.full(len(self.own), _OWN_RIDGE), [1], shared])


def excess_weights(
    histories: Histories, features: sparse.csr_array, ridge: np.ndarray
) -> np.ndarray:
    """Weights that give, from a condition's features, how far its records lean towards cases.

    0 is an equal rate in cases and controls, and 1 is a condition that only cases have.
    """
    years = np.diff(histories.periods)[:, 0]
    case_years = years[histories.is_case[histories.period_person]].sum()
    balance = case_years / (years.sum() - case_years)
    is_case, size = histories.is_case[histories.person], len(histories.names)
    cases = np.bincount(histories.condition[is_case], minlength=size)
    controls = np.bincount(histories.condition[~is_case], minlength=size) * balance
    gram = _gram(features, cases + controls) + np.diag(ridge)
    return linalg.solve(gram, features.T @ (cases - controls), assume_a="pos")


def contrast(
    histories: Histories, features: sparse.csr_array, ridge: np.ndarray, variables: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(features, directions) weights, and each direction's ratio of variances, largest first."""
    is_case = histories.is_case
    balance = is_case.sum() / (~is_case).sum()
    cases, noise = _scatter(histories.of(is_case), features, variables[is_case])
    controls, _ = _scatter(histories.of(~is_case), features, variables[~is_case])
    # Cases have more records, and so more counting noise. That alone is not structure.
    noise += np.diag(ridge)
    spread, axes = linalg.eigh(controls * balance, noise)
    scale = axes / np.sqrt(1 + np.where(spread > _MIN_CONTROL_SPREAD, spread, 0))
    ratios, weights = linalg.eigh(scale.T @ (cases + noise) @ scale)
    top = slice(-1, -DIRECTIONS - 1, -1)
    return scale @ weights[:, top] * np.sqrt(is_case.sum()), ratios[top]


def _scatter(
    histories: Histories, features: sparse.csr_array, variables: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How features vary beyond what `variables` explain: between conditions, and within them.

    Whole records show which conditions share people, and windows which come at the same time.
    """
    design = np.column_stack([np.ones(len(histories)), variables])
    first, last = histories.periods.min(), histories.periods.max()
    size, is_read = len(histories.names), (abs(features).sum(axis=1) > 0)[histories.condition]
    person, years = histories.person[is_read], histories.years[is_read]
    scatter, own = np.zeros((features.shape[1],) * 2), np.zeros(size)
    for width, shift, weight in _VIEWS:
        edges = (np.arange((first - shift) // width, (last - shift) // width + 2)) * width + shift
        exposure = histories.exposure(edges)
        row = person * exposure.shape[1] + np.searchsorted(edges, years) - 1
        expected = exposure.reshape(-1, 1) * np.repeat(design, exposure.shape[1], axis=0)
        counts = sparse.csr_array(
            (np.ones(len(row)), (row, histories.condition[is_read])), (len(expected), size)
        )
        counts = counts.sqrt()  # repeats say less than as many different conditions
        explained = counts.T @ linalg.orth(expected)
        together = counts.T @ counts
        alone = together.diagonal() - (explained**2).sum(axis=1)
        explained = features.T @ explained
        scatter += weight * ((features.T @ together @ features).toarray() - explained @ explained.T)
        own += weight * alone
    noise = _gram(features, own)
    return scatter - noise, noise


def _gram(features: sparse.csr_array, weights: np.ndarray) -> np.ndarray:
    return (features.T @ (features * weights[:, None])).toarray()
