"""Which records of a condition are news, and which only code it again.

A theme's conditions are dealt into two halves. Coding one again says nothing about the other
half, while a new episode does, so the halves' agreement shows how far to trust repeats.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import linalg
from sklearn.preprocessing import normalize

from phenotrail.ml.counting import count_themes
from phenotrail.ml.histories import Histories

FIRST_ONLY = 400.0
QUIET_YEARS = (0.2, 1.0, 2.5, FIRST_ONLY)
# Repeats make counts bursty, so they must add this much to first records, and more in few cases.
_WORTHWHILE, _NOISE = 0.03, 55
# In a near tie the shorter time wins, as repeats also tell when a theme was active.
_NEARLY = 0.97
_MIN_PROVIDER_CASES = 3
_WHOLE_RECORD = np.array([-200, 200])
_PHASES = np.array([-200, 0, 5, 200])


def without_repeats(
    histories: Histories,
    quiet_years: float,
    kinds: np.ndarray | None = None,
    longest_years: float = FIRST_ONLY,
) -> Histories:
    """Only the records that come at least `quiet_years` after the last of their kind.

    Unless `kinds` groups them, each condition is a kind of its own. An unbroken run of records
    counts again every `longest_years`.
    """
    kind = histories.condition if kinds is None else kinds[histories.condition]
    # The sort is stable, so each kind's records stay in order of time.
    order = np.argsort(histories.person * (len(histories.names) + 2) + kind, kind="stable")
    is_new = np.ones(len(order), dtype=bool)
    is_new[1:] = (np.diff(histories.person[order]) != 0) | (np.diff(kind[order]) != 0)
    is_new[1:] |= np.diff(histories.years[order]) >= quiet_years
    years = histories.years[order]
    run_started = years[is_new][np.cumsum(is_new) - 1]
    is_new[1:] |= np.diff((years - run_started) // longest_years) != 0
    kept = np.sort(order[is_new])
    return replace(
        histories,
        person=histories.person[kept],
        years=histories.years[kept],
        condition=histories.condition[kept],
    )


def best_quiet_years(cases: Histories, theme: np.ndarray, variables: np.ndarray) -> float:
    """The choice under which each half's count best predicts the other's first records."""

    def halves(quiet_years: float) -> np.ndarray:
        return _residuals(_half_counts(cases, theme, quiet_years), cases, variables)

    others = halves(FIRST_ONLY)[:, ::-1]
    scores = np.array([((halves(y) * others).sum(axis=2).clip(0) ** 2).sum() for y in QUIET_YEARS])
    noise = _NOISE / len(cases)
    if scores.max() - scores[-1] <= max((_WORTHWHILE + noise) * scores[-1], noise):
        return FIRST_ONLY
    return QUIET_YEARS[int(np.argmax(scores >= _NEARLY * scores.max()))]


def halves_agreement(cases: Histories, theme: np.ndarray, variables: np.ndarray) -> float:
    """The correlation between the numbers of distinct conditions that a case has in each half."""
    counts = _half_counts(cases, theme, FIRST_ONLY).sum(axis=0)
    first, second = _residuals(counts, cases, variables)
    return float(first @ second)


def _half_counts(cases: Histories, theme: np.ndarray, quiet_years: float) -> np.ndarray:
    """(themes, 2, people). Conditions are dealt in turn, from the commonest."""
    uses = np.bincount(cases.condition, minlength=len(theme))
    half = np.argsort(np.lexsort((-uses, theme))) % 2
    themes = theme.max(initial=0) + 1
    part = np.where(theme < 0, -1, 2 * theme + half)
    counts = count_themes(without_repeats(cases, quiet_years), part, 2 * themes, _WHOLE_RECORD)
    return counts.reshape(themes, 2, -1)


def _residuals(counts: np.ndarray, cases: Histories, variables: np.ndarray) -> np.ndarray:
    """What time at risk and circumstances leave unexplained, scaled to length one."""
    exposure = cases.exposure(_PHASES)
    design = [np.ones(len(cases)), exposure, exposure.sum(axis=1)[:, None] * variables]
    explained = linalg.orth(np.column_stack(design))
    flat = counts.reshape(-1, len(cases))
    flat = flat - flat @ explained @ explained.T
    # Only the largest providers are among the variables.
    _, provider, sizes = np.unique(cases.provider, return_inverse=True, return_counts=True)
    means = np.array([np.bincount(provider, row) for row in flat]) / sizes
    flat -= (means * (sizes >= _MIN_PROVIDER_CASES))[:, provider]
    return normalize(flat).reshape(counts.shape)
