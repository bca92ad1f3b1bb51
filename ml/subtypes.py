"""The saved model of a study's subtypes, and what it says of any case."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from phenotrail.ml.counting import Baseline, Circumstances, window_edges
from phenotrail.ml.histories import Histories
from phenotrail.ml.mixture import SEVERITIES, Counts, Mixture, Posterior
from phenotrail.ml.themes import Reading, Space

MEASURES = ("age", "index year", "unrelated records", "severity", "course", "unfamiliar codes")
# Imagined records of an average case, which keep a short record's scores moderate.
_PRIOR_RECORDS = 3
_USUAL = (0.001, 0.999)
_MARGINS = np.array([1, 1, 0.1, 0.1, 0.1, 0.1])
_DECIMALS = 6


@dataclass(frozen=True)
class Sample:
    """The cases that a model is fitted to, as the mixture sees them."""

    reading: Reading
    edges: np.ndarray
    baseline: Baseline
    counts: Counts

    @classmethod
    def of(cls, space: Space, cases: Histories) -> Sample:
        reading, edges = space.read(cases), window_edges(cases)
        tally = reading.tally(edges)
        baseline = Baseline.fit(*tally)
        return cls(reading, edges, baseline, baseline.counts(*tally))

    @cached_property
    def paths(self) -> np.ndarray:
        return self.reading.paths(self.edges)

    def model(self, mixture: Mixture) -> SubtypeModel:
        measures = _measures(self.reading, Posterior(mixture, self.counts))
        limits = np.quantile(measures, _USUAL, axis=0) + np.outer([-1, 1], _MARGINS)
        limits[0, -2:] = -np.inf  # a close fit and familiar codes are nothing to flag
        return SubtypeModel(self.reading.space, self.edges, self.baseline, mixture, limits)


@dataclass(frozen=True)
class Assignments:
    probabilities: np.ndarray
    """(cases, clusters)."""
    severity: np.ndarray
    is_unusual: np.ndarray
    """(cases, MEASURES)."""

    @property
    def labels(self) -> np.ndarray:
        return self.probabilities.argmax(axis=1)


@dataclass(frozen=True)
class SubtypeModel:
    space: Space
    edges: np.ndarray
    baseline: Baseline
    mixture: Mixture
    limits: np.ndarray
    """(2, MEASURES): the lowest and highest values that were usual in training."""

    def assign(self, cases: Histories) -> Assignments:
        """Each case is scored alone. Rounding hides the order in which a batch was summed."""
        reading = self.space.read(cases)
        posterior = Posterior(self.mixture, self.counts(reading))
        measures = _measures(reading, posterior)
        return Assignments(
            posterior.probabilities.round(_DECIMALS),
            _severity(posterior).round(_DECIMALS),
            (measures < self.limits[0]) | (measures > self.limits[1]),
        )

    def counts(self, reading: Reading) -> Counts:
        observed, *rest = reading.tally(self.edges)
        return self.baseline.counts(observed.astype(np.float64), *rest)


def reordered(model: SubtypeModel, order: np.ndarray) -> SubtypeModel:
    """The same model, with its clusters numbered in this order."""
    mixture = model.mixture
    ordered = replace(mixture, profiles=mixture.profiles[:, order], shares=mixture.shares[order])
    return replace(model, mixture=ordered)


def _severity(posterior: Posterior) -> np.ndarray:
    """Themed conditions, over those of an average case of the same cluster and circumstances."""
    model, counts = posterior.model, posterior.counts
    by_component = (model.rates @ counts.expected).sum(axis=0)
    by_cluster = model.severity_shares @ by_component.reshape(model.k, len(SEVERITIES), -1)
    due = (posterior.probabilities * by_cluster.T).sum(axis=1)
    severity: np.ndarray = (counts.totals.sum(axis=0) + _PRIOR_RECORDS) / (due + _PRIOR_RECORDS)
    return severity


def _measures(reading: Reading, posterior: Posterior) -> np.ndarray:
    """(cases, MEASURES)."""
    cases, counts = reading.histories, posterior.counts
    due = posterior.model.rates.transpose(0, 2, 1) @ posterior.weights * counts.expected
    misfit = ((counts.observed - due) ** 2 / (due + 0.5)).sum(axis=(0, 1))
    records = np.bincount(cases.person, minlength=len(cases))
    unfamiliar = np.bincount(cases.person, ~reading.is_familiar[cases.condition], len(cases))
    return np.column_stack(
        [
            cases.age,
            cases.index_year,
            reading.variables[:, Circumstances.RECORDING],
            np.log(_severity(posterior)),
            np.log1p(misfit),
            unfamiliar / (records + _PRIOR_RECORDS),
        ]
    )
