"""DTW k-means against tslearn, from the same start: `python benchmarks/dtw.py`."""

from time import perf_counter

import numpy as np
from sklearn.base import BaseEstimator
from tslearn.clustering import TimeSeriesKMeans

from phenotrail import DTWKMeans

CLUSTERS, LENGTH, DIMS = 4, 5, 2
INERTIA_TOLERANCE = 0.01


def overlapping_trajectories(people: int) -> np.ndarray:
    """Random walks (people, LENGTH, DIMS), which drift in one of CLUSTERS directions."""
    random = np.random.default_rng(0)
    angles = 2 * np.pi * random.integers(CLUSTERS, size=people) / CLUSTERS
    drift = np.column_stack([np.cos(angles), np.sin(angles)])
    return (drift[:, None] + random.normal(size=(people, LENGTH, DIMS))).cumsum(axis=1)


def run(people: int = 17_396, repeats: int = 2) -> dict[str, float]:
    """Each side's best time in seconds, on one thread; `ratio` is tslearn's over ours."""
    series = overlapping_trajectories(people)
    start = series[:CLUSTERS]
    ours = DTWKMeans(CLUSTERS, init=start)
    peer = TimeSeriesKMeans(CLUSTERS, init=start, metric="dtw")
    seconds: dict[BaseEstimator, list[float]] = {ours: [], peer: []}
    for model in seconds:
        model.fit(series[:100])  # Compiles, outside the timing.
    for _ in range(repeats):
        for model, times in seconds.items():
            began = perf_counter()
            model.fit(series)
            times.append(perf_counter() - began)

    if not np.isclose(ours.inertia_, peer.inertia_, rtol=INERTIA_TOLERANCE, atol=0):
        raise RuntimeError(f"inertia differs: ours is {ours.inertia_}, tslearn's {peer.inertia_}")
    return {
        "ours_seconds": min(seconds[ours]),
        "peer_seconds": min(seconds[peer]),
        "ratio": min(seconds[peer]) / min(seconds[ours]),
        "ours_inertia": ours.inertia_,
        "peer_inertia": float(peer.inertia_),
    }


def main() -> None:
    result = run()
    print(f"phenotrail {result['ours_seconds']:8.3f} s, inertia {result['ours_inertia']:.6f}")
    print(f"tslearn    {result['peer_seconds']:8.3f} s, inertia {result['peer_inertia']:.6f}")
    print(f"ratio      {result['ratio']:8.0f}x")


if __name__ == "__main__":
    main()
