"""Each person's path through the map, on common time points (paper, section 3.4)."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np


def interpolate(
    person: np.ndarray,
    years: np.ndarray,
    coordinates: np.ndarray,
    time_points: Sequence[float],
    min_snapshots: int,
) -> tuple[np.ndarray, np.ndarray]:
    """The people with enough snapshots, sorted, and their (people, time points, dims) paths.

    Paths are linear between snapshots, and stay put before the first and after the last.
    Snapshots of the same moment are averaged and count as one.
    """
    people, owner = np.unique(person, return_inverse=True)
    moments, moment_of = np.unique(np.column_stack([owner, years]), axis=0, return_inverse=True)
    sums = np.column_stack([np.bincount(moment_of, axis) for axis in coordinates.T])
    places = sums / np.bincount(moment_of)[:, None]
    bounds = np.searchsorted(moments[:, 0], np.arange(len(people) + 1))

    kept = np.flatnonzero(np.diff(bounds) >= min_snapshots)
    paths = np.empty((len(kept), len(time_points), coordinates.shape[1]))
    for row, own in enumerate(slice(bounds[i], bounds[i + 1]) for i in kept):
        for axis in range(coordinates.shape[1]):
            paths[row, :, axis] = np.interp(time_points, moments[own, 1], places[own, axis])
    return people[kept], paths


def observed_only(paths: np.ndarray, is_observed: np.ndarray) -> np.ndarray:
    """Paths without their unobserved points, padded at the end with NaN as `DTWKMeans` takes."""
    observed_first = np.argsort(~is_observed, axis=1, kind="stable")
    blanked = np.where(is_observed[:, :, None], paths, np.nan)
    return np.take_along_axis(blanked, observed_first[:, :, None], axis=1)
