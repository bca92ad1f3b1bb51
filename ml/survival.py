"""Survival curves and concordance, with delayed entry and death as a competing risk.

statsmodels' Aalen-Johansen estimate and its concordance do not take entry times.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl

Z_95 = 1.959963984540054
_GRID_STEPS = (0.25, 0.5, 1, 2, 5)
_MAX_GRID_POINTS = 30
_PAIRS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class FollowUp:
    """Each person is at risk after `start`, up to and including `end`."""

    start: np.ndarray
    end: np.ndarray
    is_event: np.ndarray
    is_competing: np.ndarray

    def __len__(self) -> int:
        return len(self.end)

    def __getitem__(self, who: np.ndarray) -> FollowUp:
        return FollowUp(self.start[who], self.end[who], self.is_event[who], self.is_competing[who])

    @property
    def events(self) -> int:
        return int(self.is_event.sum())


def time_grid(last: float) -> np.ndarray:
    step = next((s for s in _GRID_STEPS if last / s < _MAX_GRID_POINTS), _GRID_STEPS[-1])
    return np.arange(last // step + 1) * step


def curves(people: FollowUp, grid: np.ndarray) -> pl.DataFrame:
    """Kaplan-Meier event-free survival and Aalen-Johansen incidence, while anyone is followed."""
    grid = grid[grid <= people.end.max()]
    starts, ends = np.sort(people.start), np.sort(people.end)
    # The leading time has no events, and stands for all times before the first.
    times = np.r_[-np.inf, np.unique(people.end[people.is_event | people.is_competing])]
    at_risk = np.maximum(np.searchsorted(starts, times) - np.searchsorted(ends, times), 1.0)
    events, deaths = (
        np.bincount(np.searchsorted(times, people.end[who]), minlength=len(times))
        for who in (people.is_event, people.is_competing)
    )
    leaving = events + deaths
    survival = np.cumprod(1 - leaving / at_risk)
    before = np.r_[1, survival[:-1]]
    incidence = np.cumsum(before * events / at_risk)
    greenwood = leaving / (at_risk * np.maximum(at_risk - leaving, 1))

    at = np.searchsorted(times, grid, "right") - 1
    # The delta method's variance, with a row for each grid point and a column for each time.
    to_come = incidence[at, None] - incidence
    terms = (
        to_come**2 * greenwood
        + before**2 * events * (at_risk - events) / at_risk**3
        - 2 * to_come * before * events / at_risk**2
    )
    incidence_variance = (terms * (times <= grid[:, None])).sum(axis=1)
    low, high = _log_log_interval(survival[at], (survival**2 * np.cumsum(greenwood))[at])
    # On the same scale as survival, so that the two mirror each other when nothing competes.
    free_low, free_high = _log_log_interval(1 - incidence[at], incidence_variance)

    followed = np.searchsorted(starts, grid, "right") - np.searchsorted(ends, grid)
    estimates = {
        "survival": survival[at],
        "survival_low": low,
        "survival_high": high,
        "cumulative_incidence": np.minimum(incidence[at], 1),
        "cumulative_incidence_low": 1 - free_high,
        "cumulative_incidence_high": 1 - free_low,
    }
    return pl.DataFrame(
        {
            "years_from_landmark": grid.astype(float),
            "people_at_risk": followed,
            "events": np.cumsum(events)[at],
            "competing_deaths": np.cumsum(deaths)[at],
            **{name: np.where(followed > 0, values, np.nan) for name, values in estimates.items()},
        }
    ).fill_nan(None)


def _log_log_interval(share: np.ndarray, variance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    share = np.where((share > 1e-12) & (share < 1), share, np.nan)
    spread = np.exp(Z_95 * np.sqrt(np.maximum(variance, 0)) / (share * -np.log(share)))
    return share**spread, share ** (1 / spread)


def concordance(people: FollowUp, risk: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Harrell's C for each column of `weights`, or NaN where no pair can be compared.

    An event is compared with everyone who was at risk then and did not have one at that time.
    """
    agreeing, compared = np.zeros((2, weights.shape[1]))
    with_event = np.flatnonzero(people.is_event)
    blocks = len(with_event) * len(people) // _PAIRS_AT_ONCE + 1
    for block in np.array_split(with_event, blocks):
        when = people.end[block, None]
        outlasts = (people.end > when) | ((people.end == when) & ~people.is_event)
        pairs = outlasts & (people.start < when)
        credit = (np.sign(risk[block, None] - risk) + 1) / 2
        agreeing += ((pairs * credit) @ weights * weights[block]).sum(axis=0)
        compared += (pairs.astype(float) @ weights * weights[block]).sum(axis=0)
    return agreeing / np.where(compared > 0, compared, np.nan)
