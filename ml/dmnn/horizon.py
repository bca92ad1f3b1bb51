"""From follow-up to an outcome within a horizon, allowing for censoring."""

from __future__ import annotations

import numpy as np
from scipy.stats import CensoredData, ecdf

_LONGEST_YEARS = 10
MIN_STAYING = 0.1


def staying(end: np.ndarray, status: np.ndarray, years: np.ndarray | float) -> np.ndarray:
    """The chance of not having been censored before then (Kaplan-Meier)."""
    if not len(end):
        return np.zeros_like(years)
    # On a shared day, events come before the censoring.
    is_censored = status == "censored"
    ordered = np.where(is_censored, end, np.nextafter(end, -np.inf))
    curve = ecdf(CensoredData.right_censored(ordered, ~is_censored)).sf
    chances: np.ndarray = curve.evaluate(np.nextafter(years, -np.inf))
    return chances


def usual_horizon(end: np.ndarray, status: np.ndarray) -> float:
    """The most whole years, up to ten, for which half of the people stay under observation."""
    years = np.arange(1.0, _LONGEST_YEARS + 1)
    return float(years[staying(end, status, years) >= 0.5].max(initial=1))


def within(end: np.ndarray, status: np.ndarray, horizon: float) -> tuple[np.ndarray, np.ndarray]:
    """Who had the event by the horizon, and each person's weight: 0 if that is not known.

    Those whose outcome is known stand in for the censored, by the inverse of their chance of
    having stayed under observation. Dying first counts as not having had the event.
    """
    is_censored = (status == "censored") & (end < horizon)
    has_event = (status == "event") & (end <= horizon)
    chances = staying(end, status, np.minimum(end, horizon))
    return has_event, np.where(is_censored, 0, 1 / np.maximum(chances, 1e-9))
