"""DTW k-means over several seeds and numbers of clusters, and the elbow (paper, A.3.3)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from joblib import Parallel, delayed

from phenotrail.ml.dtw_kmeans import DTWKMeans, TooFewTrajectories
from phenotrail.ml.progress import OnProgress, silent

Metric = Literal["dtw", "softdtw"]


@dataclass(frozen=True)
class Partition:
    """The best of several fits with one k. Clusters are numbered from the largest."""

    labels: np.ndarray
    centres: np.ndarray
    inertias: np.ndarray
    """One for each seed."""


def partition(paths: np.ndarray, k: int, seeds: int, seed: int, metric: Metric) -> Partition:
    starts = np.random.SeedSequence([seed, k]).generate_state(seeds)
    fits = Parallel(n_jobs=-1 if metric == "dtw" else 1, prefer="threads")(
        delayed(DTWKMeans(k, metric=metric, random_state=int(start)).fit)(paths) for start in starts
    )
    inertias = np.array([fit.inertia_ for fit in fits])
    if metric == "softdtw":  # tslearn squares soft-DTW, which is already a sum of squares
        inertias = np.sqrt(inertias)
    best = fits[int(inertias.argmin())]
    order = np.argsort(-np.bincount(best.labels_, minlength=k), kind="stable")
    return Partition(np.argsort(order)[best.labels_], best.cluster_centers_[order], inertias)


def nearest(
    paths: np.ndarray, centres: np.ndarray, metric: Metric
) -> tuple[np.ndarray, np.ndarray]:
    """Each path's cluster, and its margin: from 0, midway between two centres, to 1, on its own."""
    model = DTWKMeans(len(centres), metric=metric)
    model.cluster_centers_ = centres
    distances = model.transform(paths)
    return distances.argmin(axis=1), _margin(distances)


def partitions(
    paths: np.ndarray,
    ks: Sequence[int],
    seeds: int,
    seed: int,
    metric: Metric,
    on_progress: OnProgress = silent,
) -> dict[int, Partition]:
    """A partition for each of the increasing `ks` that the distinct paths allow."""
    found = {}
    for done, k in enumerate(ks, start=1):
        try:
            found[k] = partition(paths, k, seeds, seed, metric)
        except TooFewTrajectories:
            break
        on_progress(done, len(ks))
    return found


def refit_labels(paths: np.ndarray, k: int, metric: Metric, rng: np.random.Generator) -> np.ndarray:
    """Everyone's cluster by a fit to a resample. Too few distinct paths give one cluster."""
    model = DTWKMeans(k, metric=metric, n_init=3, random_state=int(rng.integers(2**31)))
    try:
        return model.fit(paths[rng.integers(len(paths), size=len(paths))]).predict(paths)
    except TooFewTrajectories:
        return np.zeros(len(paths), dtype=np.int64)


def elbow(inertia_by_k: dict[int, float]) -> int:
    """The k whose inertia lies furthest below the straight line from the first k to the last."""
    ks, inertias = np.array(list(inertia_by_k)), np.array(list(inertia_by_k.values()))
    line = np.interp(ks, ks[[0, -1]], inertias[[0, -1]])
    return int(ks[np.argmax(line - inertias)])


def _margin(distances: np.ndarray) -> np.ndarray:
    if distances.shape[1] == 1:
        return np.ones(len(distances))
    nearest, second = np.sort(distances, axis=1)[:, :2].T
    return (second - nearest) / np.maximum(np.abs(second) + np.abs(nearest), 1e-300)
