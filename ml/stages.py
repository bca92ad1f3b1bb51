"""Disease stages: the regions of the embedding space that cases pass through."""

from __future__ import annotations

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances, pairwise_distances_argmin, silhouette_score

FEWEST_STAGES, MOST_STAGES = 3, 8
MIN_STAGE_SHARE = 0.02
"""A silhouette rewards setting a few outliers apart, but they are no stage."""
FITTED_POINTS, SCORED_POINTS = 10_000, 2_000


def stage_centres(positions: np.ndarray, years: np.ndarray, seed: int) -> np.ndarray:
    """In order of the mean `years` of their points."""
    positions = positions.astype(np.float64)
    sample = positions[np.random.default_rng(seed).permutation(len(positions))[:FITTED_POINTS]]
    centres = _best_centres(sample, seed)
    used, labels = np.unique(nearest_stage(positions, centres), return_inverse=True)
    mean_years = np.bincount(labels, years) / np.bincount(labels)
    return centres[used[np.argsort(mean_years, kind="stable")]]


def nearest_stage(positions: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return pairwise_distances_argmin(positions.astype(np.float64), centres)


def _best_centres(points: np.ndarray, seed: int) -> np.ndarray:
    scored = points[:SCORED_POINTS]
    distinct = np.unique(scored, axis=0)
    if len(distinct) <= FEWEST_STAGES:
        return distinct
    distances = pairwise_distances(scored)

    def merit(centres: np.ndarray) -> tuple[bool, float]:
        labels = pairwise_distances_argmin(scored, centres)
        sizes = np.bincount(labels, minlength=len(centres))
        if np.count_nonzero(sizes) < 2:
            return False, -1.0
        silhouette = silhouette_score(distances, labels, metric="precomputed")
        return bool(sizes.min() >= MIN_STAGE_SHARE * len(scored)), round(silhouette, 6)

    # Rounding hides the order in which parallel sums were added up.
    candidates = [
        KMeans(k, n_init=4, random_state=seed).fit(points).cluster_centers_.round(9)
        for k in range(FEWEST_STAGES, min(MOST_STAGES, len(distinct) - 1) + 1)
    ]
    return max(candidates, key=merit)
