"""A mixture model of how many conditions of each theme a person gains in each window.

A person's rate is a floor that everyone shares, plus their severity times a profile. On top of
that, each person has a level of their own in each theme, which makes counts negative binomial:
a burst of trouble in one theme is then no reason for a class.

Classes and continua differ only in `blends`, the mixes of profiles that a person may have.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import digamma, gammaln

SEVERITIES = 1.75 ** np.arange(-3, 3, dtype=np.float32)
_SHAPES = (1.0, 200.0)
# Imagined records that keep a small class's profile near the pooled one.
_PSEUDO_COUNT = 0.3
_PROFILE_UPDATES = 5


@dataclass(frozen=True)
class Counts:
    observed: np.ndarray
    expected: np.ndarray
    """Both (themes, windows, people). `expected` is for an average case with the same exposure."""

    def __len__(self) -> int:
        return self.observed.shape[2]

    def take(self, people: np.ndarray) -> Counts:
        return Counts(self.observed.take(people, axis=2), self.expected.take(people, axis=2))

    @cached_property
    def totals(self) -> np.ndarray:
        return self.observed.sum(axis=1)

    @cached_property
    def levels(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct totals, and which one each is. Gamma functions are slow."""
        return np.unique(self.totals, return_inverse=True)


@dataclass(frozen=True)
class Mixture:
    floor: np.ndarray
    """(themes, windows), relative to an average case."""
    profiles: np.ndarray
    """(themes, profiles, windows), likewise."""
    blends: np.ndarray
    """(blends, profiles). The identity makes classes."""
    shares: np.ndarray
    severity_shares: np.ndarray
    shapes: np.ndarray
    """For each theme, the gamma shape of people's own levels. Smaller is burstier."""

    @property
    def k(self) -> int:
        return len(self.shares)

    @property
    def loads(self) -> np.ndarray:
        """(components, profiles), where a component is a blend at a severity."""
        return np.kron(self.blends, SEVERITIES[:, None]).astype(np.float32)

    @property
    def rates(self) -> np.ndarray:
        """(themes, components, windows)."""
        return self.floor[:, None] + self.loads @ self.profiles

    @property
    def prior(self) -> np.ndarray:
        return np.outer(self.shares, self.severity_shares).ravel()

    def blending(self, blends: np.ndarray, shares: np.ndarray) -> Mixture:
        return replace(self, blends=blends, shares=shares / shares.sum())


class Posterior:
    """What a mixture says of each person."""

    def __init__(self, model: Mixture, counts: Counts) -> None:
        self.model, self.counts = model, counts
        rates, shape = model.rates, model.shapes[:, None]
        self.spread = rates @ counts.expected
        self.spread += shape[:, None]
        self.log_spread = np.log(self.spread)
        self.strength = shape + counts.totals
        by_cell = np.log(rates).transpose(1, 0, 2).reshape(rates.shape[1], -1)
        joint = by_cell @ counts.observed.reshape(by_cell.shape[1], -1)
        joint -= np.einsum("tn,tmn->mn", self.strength, self.log_spread)
        joint += np.log(model.prior, dtype=np.float32)[:, None]
        self.peak = joint.max(axis=0)
        # Smaller weights would be subnormal, which processors are slow at.
        self.weights = np.exp(np.maximum(joint - self.peak, -40))
        self.mass = self.weights.sum(axis=0)
        self.weights /= self.mass

    @cached_property
    def log_likelihoods(self) -> np.ndarray:
        """For each person, up to a term that no model changes."""
        shape = self.model.shapes.astype(np.float64)
        constant = (shape * np.log(shape) - gammaln(shape)).sum()
        return self.peak + np.log(self.mass) + self.by_level(gammaln).sum(axis=0) + constant

    @property
    def log_likelihood(self) -> float:
        return float(self.log_likelihoods.sum())

    @property
    def probabilities(self) -> np.ndarray:
        """(people, blends)."""
        return self.weights.reshape(self.model.k, len(SEVERITIES), -1).sum(axis=1).T

    @property
    def labels(self) -> np.ndarray:
        return self.probabilities.argmax(axis=1)

    def by_level(self, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """`function(self.strength)`, in double precision."""
        levels, which = self.counts.levels
        table = function(self.model.shapes[:, None].astype(np.float64) + levels)
        return np.take_along_axis(table, which, axis=1)


def start_from(counts: Counts, memberships: np.ndarray) -> Mixture:
    """Classes with the rates of people's `memberships`: (people, classes)."""
    memberships = memberships.astype(np.float32)
    rates = (counts.observed @ memberships + 2) / (counts.expected @ memberships + 2)
    floor = 0.5 * rates.min(axis=2)
    sizes = memberships.sum(axis=0) + 1
    severity_shares = np.exp(-(np.log(SEVERITIES) ** 2) / 0.6)
    return Mixture(
        floor=floor,
        profiles=rates.transpose(0, 2, 1) - floor[:, None],
        blends=np.eye(len(sizes)),
        shares=sizes / sizes.sum(),
        severity_shares=severity_shares / severity_shares.sum(),
        shapes=np.full(len(floor), 8, dtype=np.float32),
    )


def fit_classes(counts: Counts, memberships: np.ndarray, steps: int = 60) -> Posterior:
    return fit(start_from(counts, memberships), counts, steps)


def fit(
    model: Mixture,
    counts: Counts,
    steps: int = 60,
    constrain: Callable[[np.ndarray], np.ndarray] = lambda shares: shares,
    tolerance: float = 1e-4,
) -> Posterior:
    """Expectation-maximisation, until a step gains under `tolerance` for each person."""
    posterior = Posterior(model, counts)
    for _ in range(steps):
        before, model = posterior.log_likelihood, improved(posterior)
        posterior = Posterior(replace(model, shares=constrain(model.shares)), counts)
        if abs(posterior.log_likelihood - before) < tolerance * len(counts):
            break
    return posterior


def improved(posterior: Posterior) -> Mixture:
    model, counts, weights = posterior.model, posterior.counts, posterior.weights
    weighted = weights / posterior.spread
    seen = weights @ counts.observed.transpose(0, 2, 1)
    due = weighted @ (counts.expected * posterior.strength[:, None]).transpose(0, 2, 1)

    loads, floor, profiles = model.loads, model.floor, model.profiles
    pseudo = np.float32(_PSEUDO_COUNT)
    for _ in range(_PROFILE_UPDATES):
        ratio = seen / (floor[:, None] + loads @ profiles)
        floor = (floor * ratio.sum(axis=1) + pseudo / 4) / (due.sum(axis=1) + pseudo)
        profiles = (profiles * (loads.T @ ratio) + pseudo) / (loads.T @ due + pseudo)

    # One scoring step for the logarithm of each shape.
    shape = model.shapes[:, None]
    slopes = shape * (
        posterior.by_level(digamma)
        - digamma(shape.astype(np.float64))
        + np.log(shape)
        + 1
        - np.einsum("mn,tmn->tn", weights, posterior.log_spread)
        - posterior.strength * weighted.sum(axis=1)
    )
    step = np.clip(slopes.sum(axis=1) / ((slopes**2).sum(axis=1) + 1), -0.5, 0.5)
    shapes = np.clip(model.shapes * np.exp(step), *_SHAPES).astype(np.float32)

    sizes = weights.sum(axis=1, dtype=np.float64).reshape(model.k, -1) + 0.01
    sizes /= sizes.sum()
    return Mixture(floor, profiles, model.blends, sizes.sum(axis=1), sizes.sum(axis=0), shapes)


def simulate(model: Mixture, counts: Counts, rng: np.random.Generator) -> Counts:
    """The same people's counts, were the model true."""
    component = rng.choice(len(model.prior), len(counts), p=model.prior / model.prior.sum())
    shape = model.shapes[:, None, None]
    level = rng.gamma(shape, 1 / shape, (len(shape), 1, len(counts)))
    means = model.rates[:, component].transpose(0, 2, 1) * counts.expected * level
    return Counts(np.ascontiguousarray(rng.poisson(means), np.float32), counts.expected)
