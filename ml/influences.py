"""How far clusters follow something that should not define them, such as a provider or age."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

MAX_ARTEFACT_ARI = 0.02
MAX_SHARE = 0.1
QUANTILE_GROUPS = 4
SHUFFLES = 499
CHANCE_LEVEL = 0.01


@dataclass(frozen=True)
class Influence:
    ari: float
    chance_ari: float
    """What shuffled clusters exceed only once in a hundred times."""
    share: float
    """Of the variance: Cramer's V squared, or epsilon squared of ranks. Both allow for bias."""
    chance_share: float
    is_flagged: bool


def influence(
    clusters: np.ndarray,
    values: np.ndarray,
    *,
    is_continuous: bool = False,
    is_artefact: bool = False,
    seed: int = 0,
) -> Influence | None:
    """Compare each person's cluster with their value, or return None if the values do not vary.

    An artefact, such as a fold, cannot be a real difference, so a small ARI is enough to flag it.
    The share counts for it too: against hundreds of practices, no few clusters reach that ARI.
    """
    levels, groups = np.unique(values, return_inverse=True)
    if len(levels) < 2:
        return None
    labels = np.unique(clusters, return_inverse=True)[1]
    if labels.max() == 0:
        return Influence(0.0, 0.0, 0.0, 0.0, False)
    ranks = rankdata(groups) - (len(groups) + 1) / 2
    if is_continuous:
        # Mid-ranks keep tied values in one group.
        groups = ((ranks / len(ranks) + 0.5) * QUANTILE_GROUPS).astype(np.int64)
        groups = np.unique(groups, return_inverse=True)[1]
    shape = (labels.max() + 1, groups.max() + 1)

    def scores(labels: np.ndarray) -> tuple[float, float]:
        table = np.bincount(labels * shape[1] + groups, minlength=shape[0] * shape[1])
        table = table.reshape(shape).astype(float)
        share = _epsilon_squared(labels, ranks) if is_continuous else _cramers_v_squared(table)
        return _adjusted_rand_index(table), share

    random = np.random.default_rng(seed)
    shuffled = [scores(random.permutation(labels)) for _ in range(SHUFFLES)]
    chance = np.quantile(shuffled, 1 - CHANCE_LEVEL, axis=0, method="higher")
    ari, share, chance_ari, chance_share = (
        round(float(score), 6) + 0.0 for score in (*scores(labels), *chance)
    )
    is_flagged = share > max(MAX_SHARE, chance_share) or (
        is_artefact and ari > max(MAX_ARTEFACT_ARI, chance_ari)
    )
    return Influence(ari, chance_ari, share, chance_share, is_flagged)


def _adjusted_rand_index(table: np.ndarray) -> float:
    """From the table of counts, which makes a shuffle far cheaper than in scikit-learn."""
    both, rows, columns, everyone = (
        np.sum(counts * (counts - 1)) / 2
        for counts in (table, table.sum(axis=1), table.sum(axis=0), table.sum())
    )
    expected = rows * columns / everyone
    room = (rows + columns) / 2 - expected
    return float((both - expected) / room) if room else 0.0


def _cramers_v_squared(table: np.ndarray) -> float:
    """With Bergsma's correction."""
    people, (rows, columns) = table.sum(), table.shape
    phi_squared = np.sum(table**2 / np.outer(table.sum(axis=1), table.sum(axis=0))) - 1
    excess = phi_squared - (rows - 1) * (columns - 1) / (people - 1)
    most = min(size - 1 - (size - 1) ** 2 / (people - 1) for size in (rows, columns))
    return float(np.clip(excess / most, 0, 1)) if most > 0 else 0.0


def _epsilon_squared(labels: np.ndarray, centred: np.ndarray) -> float:
    sizes = np.bincount(labels)
    if len(sizes) == len(labels):
        return 0.0
    explained = np.sum(np.bincount(labels, centred) ** 2 / sizes) / np.sum(centred**2)
    return max(0.0, float(1 - (1 - explained) * (len(labels) - 1) / (len(labels) - len(sizes))))
