"""Cause-specific Cox models that converge, or say that they did not."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from statsmodels.duration.hazard_regression import PHReg

from phenotrail.ml.survival import FollowUp

_MAX_STEPS = 25
_MAX_HALVINGS = 20
_TOLERANCE = 1e-6
_MIN_INFORMATION = 1e-6


@dataclass(frozen=True)
class CoxFit:
    coefficients: np.ndarray
    standard_errors: np.ndarray


def fit_cox(people: FollowUp, columns: np.ndarray, ridge: np.ndarray) -> CoxFit | None:
    """None if the likelihood has no finite peak. `ridge` is each standardised column's penalty.

    statsmodels' own solver takes whole Newton steps, which diverge on skewed columns.
    """
    if not columns.shape[1]:
        return CoxFit(np.empty(0), np.empty(0))
    scale = columns.std(axis=0)
    model = PHReg(
        people.end,
        (columns - columns.mean(axis=0)) / scale,
        status=people.is_event.astype(int),
        # statsmodels counts a person as at risk at their very time of entry.
        entry=np.nextafter(people.start, np.inf),
        ties="efron",
    )

    def objective(at: np.ndarray) -> float:
        return float(model.loglike(at) - ridge @ at**2 / 2)

    beta = np.zeros(len(scale))
    with np.errstate(all="ignore"):
        height = objective(beta)
        for _ in range(_MAX_STEPS):
            information = np.diag(ridge) - model.hessian(beta)
            if not np.isfinite(information).all():
                return None
            if np.linalg.eigvalsh(information)[0] < _MIN_INFORMATION:
                return None
            step = np.linalg.solve(information, model.score(beta) - ridge * beta)
            if np.abs(step).max() < _TOLERANCE:
                errors = np.sqrt(np.diag(np.linalg.inv(information)))
                return CoxFit((beta + step) / scale, errors / scale)
            for _ in range(_MAX_HALVINGS):
                reached = objective(beta + step)
                if np.isfinite(reached) and reached >= height - 1e-10 * abs(height):
                    break
                step /= 2
            else:
                return None
            beta, height = beta + step, reached
    return None
